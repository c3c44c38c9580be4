# Gives a library its public name, stepwatch::<name>, in a build and when installed.
function(stepwatch_name_library target name)
  add_library(stepwatch::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
endfunction()

function(stepwatch_set_warnings target)
  if(STEPWATCH_WERROR)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wshadow -Werror)
  endif()
endfunction()

# For everything under src/. A parent's -ffast-math must not reach the code that handles NaN,
# and position-independent code should still inline.
function(stepwatch_set_source_options target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -fno-fast-math -fno-semantic-interposition)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  stepwatch_set_warnings(${target})
endfunction()
