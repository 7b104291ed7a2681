set(CMAKE_AUTOMOC OFF)
add_executable(warptally-bench bench.cpp command_bench.cpp window_bench.cpp)
set_target_properties(warptally-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_link_libraries(warptally-bench PRIVATE warptally_window_driver ZLIB::ZLIB)
