cmake_minimum_required(VERSION 3.20)
project(stepwatch_pjrt_checks CXX)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(root ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
cmake_path(NORMAL_PATH root)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Werror)
# Ahead of the installed headers, which are system headers and so get no warnings.
include_directories(BEFORE ${root}/include)

find_package(stepwatch REQUIRED)
find_package(Catch2 REQUIRED)
add_subdirectory(${root}/examples/pjrt example)

add_executable(pjrt_tests cpu_test.cpp fake_test.cpp ${root}/tests/support/catch_main.cpp)
target_include_directories(pjrt_tests PRIVATE ${root}/tests ${root}/examples)
target_include_directories(pjrt_tests SYSTEM PRIVATE ${PJRT_INCLUDE_DIR})
target_compile_definitions(pjrt_tests PRIVATE
  STEPWATCH_CATCH_VERSION=${Catch2_VERSION_MAJOR}
  STEPWATCH_PROGRAM="${STEPWATCH_PROGRAM}"
  PJRT_PLUGIN="${PJRT_PLUGIN}"
  PJRT_EXAMPLE="$<TARGET_FILE:pjrt_example>"
  TRAIN_STEP_HLO="${CMAKE_BINARY_DIR}/train_step.hlo")
target_link_libraries(pjrt_tests PRIVATE stepwatch::reader Catch2::Catch2 ${CMAKE_DL_LIBS})
if(Catch2_VERSION_MAJOR GREATER_EQUAL 3)
  target_link_libraries(pjrt_tests PRIVATE Catch2::Catch2WithMain)
endif()
