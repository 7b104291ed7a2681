# A compiler that is not the system's has a newer C++ runtime than the system's. The programs then carry it, in a
# directory that only their own RUNPATH names. Debian's libraries work with the newer runtime.
set(runtime_directory lib/warptally/runtime)
set(runtime_libraries libstdc++.so.6 libgcc_s.so.1)
if(CMAKE_CXX_FLAGS_DEBUG MATCHES sanitize=thread)
    list(APPEND runtime_libraries libtsan.so.2)
endif()

foreach(name ${runtime_libraries})
    unset(path)
    find_file(path ${name} PATHS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH NO_CACHE REQUIRED)
    file(REAL_PATH ${path} path)
    if(NOT path MATCHES "^(/usr)?/lib")
        configure_file(${path} ${runtime_directory}/${name} COPYONLY NO_SOURCE_PERMISSIONS)
        install(FILES ${PROJECT_BINARY_DIR}/${runtime_directory}/${name} DESTINATION ${runtime_directory})
        set(CMAKE_BUILD_RPATH ${PROJECT_BINARY_DIR}/${runtime_directory})
        set(CMAKE_INSTALL_RPATH $ORIGIN/../${runtime_directory})
    endif()
endforeach()
