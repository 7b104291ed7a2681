# They stand in for C libraries, whose functions carry no C++ type for a sanitizer to compare.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)

set(CMAKE_AUTOMOC OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(fake_cupti SHARED c_interface.cpp cupti.cpp gpu.cpp)
target_link_libraries(fake_cupti PUBLIC cupti_headers Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(fake_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13)

add_library(fake_cupti_driver SHARED driver.cpp)
target_link_libraries(fake_cupti_driver PUBLIC cupti_headers ${CMAKE_DL_LIBS})
# A client that is not sanitized loads it too.
target_compile_options(fake_cupti_driver PRIVATE -fno-sanitize=thread)
target_link_options(fake_cupti_driver PRIVATE -fno-sanitize=thread)
set_target_properties(fake_cupti_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_executable(fake_cupti-bare bare_program.cpp)
target_link_libraries(fake_cupti-bare PRIVATE fake_cupti_driver)

add_executable(fake-program program.cpp)
target_link_libraries(fake-program PRIVATE fake_cupti fake_cupti_driver)
add_dependencies(fake-program fake_cupti-bare warptally-agent)
