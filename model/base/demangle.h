#pragma once

#include <string>
#include <string_view>

namespace warptally {

/// The C++ spelling of a mangled symbol. Any other name comes back unchanged.
std::string demangle(std::string_view name);

/// A kernel's qualified name without its return type, template arguments and parameters.
std::string getFunctionName(std::string_view demangled);

/// A signature from its function's name on, for a column too narrow for all of it. Other text comes back unchanged.
std::string stripReturnType(std::string_view text);

} // namespace warptally
