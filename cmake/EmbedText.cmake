# Compiles a text file into TARGET: "embedded/NAME.h" declares warptally::embedded::NAME.
function(embed_text target name path)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} text)
    file(CONFIGURE OUTPUT embedded/${name}.h @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace warptally::embedded {
inline constexpr std::string_view @name@ = R"embedded(@text@)embedded";
}
]])
    target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
