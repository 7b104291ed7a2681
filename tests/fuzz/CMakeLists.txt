# Every build compiles the targets, so that they do not rot; only one with libFuzzer's coverage links them.
add_library(warptally_fuzz_targets OBJECT targets.cpp)
set_target_properties(warptally_fuzz_targets PROPERTIES AUTOMOC OFF)
configure_test_target(warptally_fuzz_targets)
target_link_libraries(warptally_fuzz_targets PUBLIC warptally_reports simdjson::simdjson SQLite3::SQLite3)

if(CMAKE_CXX_FLAGS_DEBUG MATCHES fuzzer-no-link)
    add_executable(warptally-fuzz)
    target_link_libraries(warptally-fuzz PRIVATE warptally_fuzz_targets)
    target_link_options(warptally-fuzz PRIVATE -fsanitize=fuzzer)
endif()
