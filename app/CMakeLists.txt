add_compile_definitions(WARPTALLY_VERSION="${PROJECT_VERSION}")
add_compile_options(${front_end_options})

add_subdirectory(cli)
add_subdirectory(demo)
if(WARPTALLY_GUI)
    add_subdirectory(gui)
endif()
