# Most of a translation unit's compile time goes to parsing headers and to instantiating the same templates, such as
# std::format, again. So sources compile in unity groups, against shared precompiled headers.
option(CMAKE_UNITY_BUILD "Compile sources in groups; turn it off to give an editor a command for each file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
# GCC takes the sources of a group for headers, and would warn of their anonymous namespaces.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# Compiles the sources of `target` that lie directly in `directories` as one translation unit.
function(add_unity_group target)
    set(directories ${ARGN})
    string(MAKE_C_IDENTIFIER ${ARGV1} group)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    foreach(source ${sources})
        cmake_path(GET source PARENT_PATH directory)
        if(directory IN_LIST directories OR (NOT directory AND . IN_LIST directories))
            set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
        endif()
    endforeach()
endfunction()

# A library of the model or the loaders; further arguments are its sources.
function(add_layer name)
    add_library(${name} STATIC ${ARGN})
    target_precompile_headers(${name} REUSE_FROM warptally_core_pch)
endfunction()

# A target for `target_precompile_headers(... REUSE_FROM name)`; further arguments are its headers.
function(add_precompiled_header name)
    file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
    add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    set_target_properties(${name} PROPERTIES AUTOMOC OFF UNITY_BUILD OFF)
    # In a debug build TBB defines a macro, which a header must have been compiled with.
    target_link_libraries(${name} PRIVATE TBB::tbb)
    target_precompile_headers(${name} PRIVATE ${common_headers} ${ARGN})
endfunction()

# Three quarters of the rest is optimisation. Front ends spend their run time in the model and in Qt, so they need less.
set(front_end_options $<$<CONFIG:Release>:-O1>)

set(common_headers
    <algorithm> <chrono> <deque> <filesystem> <format> <functional> <map> <memory> <ranges> <set> <variant>
    <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h> <absl/container/inlined_vector.h>
)
add_precompiled_header(warptally_core_pch <nlohmann/json.hpp> <tbb/parallel_for.h>)
if(WARPTALLY_GUI)
    add_precompiled_header(warptally_qt_pch <QFutureWatcher> <QMainWindow> <QMenu> <QPainter> <QTableView>)
    target_link_libraries(warptally_qt_pch PRIVATE Qt6::Concurrent Qt6::Widgets)
    target_compile_options(warptally_qt_pch PRIVATE ${front_end_options})
endif()
