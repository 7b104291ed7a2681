add_library(warptally_capture STATIC
    agent_link.cpp
    capture_slices.cpp
    diagnosis.cpp
    discovery.cpp
    installation.cpp
    launch.cpp
    live_trace.cpp
    node_origins.cpp
    range_counter.cpp
    rank_capture.cpp
    recording.cpp
    ring_buffer.cpp
    ring_link.cpp
    spool_reader.cpp
    stack_tree.cpp
    step_monitor.cpp
    test_workload.cpp
    trace_json.cpp
    window_files.cpp
    wrapper_index.cpp
)
target_link_libraries(warptally_capture
    PUBLIC warptally_session warptally_channel absl::node_hash_set
    PRIVATE ${CMAKE_DL_LIBS}
)
target_compile_definitions(warptally_capture PRIVATE
    WARPTALLY_AGENT_DIR="${WARPTALLY_AGENT_DIR}" WARPTALLY_HAS_AGENT=$<TARGET_EXISTS:warptally-agent>)
if(TARGET warptally-agent)
    add_dependencies(warptally_capture warptally-agent)
endif()
target_precompile_headers(warptally_capture REUSE_FROM warptally_core_pch)
