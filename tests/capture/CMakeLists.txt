if(NOT TARGET warptally-agent)
    add_test_program(capture-tests SOURCES tst_graph_nodes.cpp tst_spool.cpp LIBRARIES warptally_capture)
    return()
endif()

add_subdirectory(fake_cupti)

set(sources harness.cpp tst_attach.cpp tst_capture.cpp tst_doctor.cpp tst_graph_nodes.cpp tst_python_stack.cpp
    tst_ring_buffer.cpp tst_spool.cpp)
if(TARGET warptally_gui)
    list(APPEND sources tst_live_window.cpp)
endif()
add_test_program(capture-tests SOURCES ${sources}
    LIBRARIES warptally_capture $<TARGET_NAME_IF_EXISTS:warptally_gui> ZLIB::ZLIB)
target_compile_definitions(capture-tests PRIVATE
    REAL_CUPTI="${CUPTI_INCLUDE_DIR}/../lib64/libcupti.so.13" WARPTALLY_BUILD_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(capture-tests fake-program)
# Like the window, it finds the command line beside itself.
set_target_properties(capture-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_executable(warptally-agent-bench agent_bench.cpp)
set_target_properties(warptally-agent-bench PROPERTIES AUTOMOC OFF)
target_link_libraries(warptally-agent-bench PRIVATE warptally_agent_core fake_cupti)
target_compile_definitions(warptally-agent-bench PRIVATE WARPTALLY_AGENT="$<TARGET_FILE:warptally-agent>")
add_dependencies(warptally-agent-bench warptally-agent)
