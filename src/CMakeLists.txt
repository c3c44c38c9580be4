# Most of a file's compile time is the headers that all share, so a consumer builds each group as one.
function(stepwatch_add_sources target group)
  list(TRANSFORM ARGN APPEND .cpp OUTPUT_VARIABLE files)
  target_sources(${target} PRIVATE ${files})
  set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${group})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${STEPWATCH_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
endfunction()

add_library(stepwatch)
stepwatch_name_library(stepwatch stepwatch)
stepwatch_set_source_options(stepwatch)
stepwatch_add_sources(stepwatch storage
  log/allocations_chunk log/chunks log/events log/file_names log/frame log/notes log/run_folder log/spans_chunk log/timeline_chunk
  log/values_chunk log/writer_log
  os/clock os/cpu os/file os/process os/thread
  ring/dead_ring ring/device_totals ring/drain ring/layout ring/main_decoder ring/ring_file ring/span_decoder ring/timeline
  text/units)
stepwatch_add_sources(stepwatch runtime
  fold/device_fold fold/goodput_fold fold/rank_fold fold/run_trial_fold fold/step_stats_fold
  fold/summary_builder fold/tables_fold fold/work_fold
  probes/cpu_probe
  runtime/attempt runtime/checkpoint_sizes runtime/device_sampler runtime/history runtime/lane_pool runtime/launcher runtime/live_view
  runtime/log_file runtime/name_table runtime/progress_line runtime/registry runtime/ring_recorder
  runtime/ring_recorder_spans runtime/run runtime/run_clock runtime/run_trial runtime/thinner runtime/warnings runtime/writer)
target_compile_definitions(stepwatch PRIVATE STEPWATCH_HAVE_HWLOC=$<BOOL:${STEPWATCH_HAVE_HWLOC}>)
target_link_libraries(stepwatch PUBLIC stepwatch::records PRIVATE Threads::Threads)
if(STEPWATCH_HAVE_HWLOC)
  target_link_libraries(stepwatch PRIVATE stepwatch::hwloc)
endif()

add_library(stepwatch_reader)
stepwatch_name_library(stepwatch_reader reader)
stepwatch_set_source_options(stepwatch_reader)
stepwatch_add_sources(stepwatch_reader reader
  analysis/node_layout analysis/operations export/determined export/run_trace export/step_stats export/values
  reader/reader reader/reader_records)
target_link_libraries(stepwatch_reader PUBLIC stepwatch::stepwatch)

set_target_properties(stepwatch stepwatch_reader PROPERTIES VERSION ${PROJECT_VERSION})
if(NOT PROJECT_IS_TOP_LEVEL AND NOT STEPWATCH_INSTALL)
  set_target_properties(stepwatch stepwatch_reader PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(STEPWATCH_BUILD_PROGRAM)
  stepwatch_require(CLI11 CLI11::CLI11 https://github.com/CLIUtils/CLI11.git v2.5.0)
  add_executable(stepwatch_program)
  stepwatch_set_source_options(stepwatch_program)
  stepwatch_add_sources(stepwatch_program program
    cli/commands cli/main cli/operation_commands cli/step_stats_file cli/summary_text cli/table)
  target_compile_definitions(stepwatch_program PRIVATE STEPWATCH_VERSION="${PROJECT_VERSION}")
  target_link_libraries(stepwatch_program PRIVATE stepwatch::reader CLI11::CLI11)
  set_target_properties(stepwatch_program PROPERTIES
    OUTPUT_NAME stepwatch RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
