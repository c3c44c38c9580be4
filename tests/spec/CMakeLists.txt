add_executable(record_everything record_everything.cpp)
target_link_libraries(record_everything PRIVATE stepwatch::stepwatch)

# The system's Python is the one whose protobuf package matches protoc.
find_program(STEPWATCH_PROTOC protoc)
find_program(STEPWATCH_PYTHON python3 HINTS /usr/bin)
execute_process(COMMAND ${STEPWATCH_PYTHON} -c "import google.protobuf" RESULT_VARIABLE no_protobuf ERROR_QUIET)
if(STEPWATCH_PROTOC AND no_protobuf EQUAL 0)
  add_test(NAME "A log decodes from its specification alone"
    COMMAND ${STEPWATCH_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/decode_log.py ${PROJECT_SOURCE_DIR}/docs/stepwatch.proto
      $<TARGET_FILE:record_everything> $<TARGET_FILE:stepwatch_program>)
else()
  message(STATUS "stepwatch: without protoc and Python's protobuf, the log's specification is not tested")
endif()
