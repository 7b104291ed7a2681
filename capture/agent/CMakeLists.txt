# Everything in this directory is under the MIT licence, and uses nothing else of the project.

add_library(warptally_channel STATIC channel.cpp cupti_search.cpp)

if(NOT TARGET cupti_headers)
    return()
endif()

add_library(warptally_agent_core OBJECT
    buffer_pool.cpp
    controller.cpp
    cupti_library.cpp
    decoder.cpp
    devices.cpp
    identity.cpp
    lineage.cpp
    module_registry.cpp
    module_resolver.cpp
    python_runtime.cpp
    ranges.cpp
    stack_sampler.cpp
    subscription.cpp
    tracing.cpp
    capture_session.cpp
)
target_link_libraries(warptally_agent_core PUBLIC cupti_headers warptally_channel Threads::Threads ${CMAKE_DL_LIBS})

add_library(warptally-agent MODULE injection.cpp nvtx.cpp)
target_link_libraries(warptally-agent PRIVATE warptally_agent_core)
# It brings its own C++ runtime and shows only its entry points, so that it disturbs none of the program's libraries.
# NVTX unloads it whenever it lacks an extension's entry point, hence nodelete.
target_link_options(warptally-agent PRIVATE
    -static-libgcc -static-libstdc++ LINKER:-z,nodelete
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(warptally-agent PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${WARPTALLY_AGENT_DIR}
    BUILD_RPATH ""
    INSTALL_RPATH ""
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
)
install(TARGETS warptally-agent LIBRARY DESTINATION ${WARPTALLY_AGENT_DIR})
