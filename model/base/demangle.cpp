#include "model/base/demangle.h"

#include <absl/strings/str_replace.h>

#include <cstdlib>
#include <memory>

#define HAVE_DECL_BASENAME 1 // libiberty would declare it again, and differently
#include <libiberty/demangle.h>

namespace warptally {

// libiberty rather than the C++ runtime, which knows no bfloat16 and gives up at 1,024 characters.
std::string demangle(std::string_view name)
{
    // The demangler's stack use grows with the name.
    constexpr std::size_t maxSymbolLength = 8192;
    if (!name.starts_with("_Z") || name.size() > maxSymbolLength)
        return std::string(name);
    const std::string symbol(name.ends_with(".kd") ? name.substr(0, name.size() - 3) : name);
    const std::unique_ptr<char, decltype(&std::free)> text(
        cplus_demangle_v3(symbol.c_str(), DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT), &std::free);
    return text ? std::string(text.get()) : std::string(name);
}

namespace {

bool hasReturnType(std::string_view demangled)
{
    return demangled.starts_with("void ") || demangled.starts_with("std::enable_if");
}

std::string stripAnonymousNamespaces(std::string_view demangled)
{
    return absl::StrReplaceAll(std::string(demangled), {{"(anonymous namespace)::", ""}});
}

} // namespace

std::string stripReturnType(std::string_view text)
{
    if (!hasReturnType(text))
        return std::string(text);
    const std::string signature = stripAnonymousNamespaces(text);
    const std::size_t name = signature.find(' ' + getFunctionName(text));
    return name == std::string::npos ? signature : signature.substr(name + 1);
}

std::string getFunctionName(std::string_view demangled)
{
    std::string name;
    int depth = 0;
    int parentheses = 0;
    for (const char c : stripAnonymousNamespaces(demangled)) {
        if (c == '(' && depth == 0)
            break;
        // Inside parentheses, angle time windows are comparisons.
        parentheses += (c == '(') - (c == ')');
        if (parentheses > 0)
            continue;
        if (c == '<')
            ++depth;
        else if (c == '>' && depth > 0)
            --depth;
        else if (depth == 0)
            name += c;
    }
    name.erase(name.find_last_not_of(' ') + 1);
    if (hasReturnType(demangled))
        name.erase(0, name.rfind(' ') + 1);
    return name.empty() ? std::string(demangled) : name;
}

} // namespace warptally
