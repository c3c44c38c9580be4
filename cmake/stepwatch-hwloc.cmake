# Defines stepwatch::hwloc if hwloc is installed. The build and the installed package both use this.
find_path(STEPWATCH_HWLOC_INCLUDE_DIR hwloc.h)
find_library(STEPWATCH_HWLOC_LIBRARY hwloc)
if(STEPWATCH_HWLOC_INCLUDE_DIR AND STEPWATCH_HWLOC_LIBRARY AND NOT TARGET stepwatch::hwloc)
  add_library(stepwatch::hwloc UNKNOWN IMPORTED)
  set_target_properties(stepwatch::hwloc PROPERTIES
    IMPORTED_LOCATION ${STEPWATCH_HWLOC_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${STEPWATCH_HWLOC_INCLUDE_DIR})
endif()
