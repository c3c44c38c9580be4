include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/stepwatch)

install(TARGETS stepwatch_records stepwatch stepwatch_reader EXPORT stepwatch-targets)
install(DIRECTORY include/stepwatch TYPE INCLUDE)
install(FILES LICENSE docs/stepwatch.proto TYPE DOC)
if(STEPWATCH_FETCHED_protozero)
  install(DIRECTORY ${protozero_SOURCE_DIR}/include/protozero TYPE INCLUDE)
endif()
if(STEPWATCH_BUILD_PROGRAM)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(stepwatch_program PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS stepwatch_program)
endif()
set_target_properties(stepwatch_reader PROPERTIES INSTALL_RPATH $ORIGIN)

install(EXPORT stepwatch-targets NAMESPACE stepwatch:: DESTINATION ${package_dir})
configure_package_config_file(cmake/stepwatch-config.cmake.in stepwatch-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(stepwatch-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/stepwatch-config.cmake
  ${PROJECT_BINARY_DIR}/stepwatch-config-version.cmake
  cmake/stepwatch-hwloc.cmake
  DESTINATION ${package_dir})
