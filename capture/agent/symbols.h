#pragma once

#include <dlfcn.h>

namespace warptally::agent {

/// Sets `function` to the library's symbol of that name, and tells whether there is one.
template <typename Function>
bool findSymbol(void *library, const char *name, Function &function)
{
    function = reinterpret_cast<Function>(::dlsym(library, name));
    return function != nullptr;
}

/// The library, if the program has loaded it already.
inline void *findLoadedLibrary(const char *soname)
{
    return ::dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
}

} // namespace warptally::agent
