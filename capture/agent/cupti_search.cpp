#include "capture/agent/cupti_search.h"

#include "capture/agent/symbols.h"
#include "capture/agent/wire.h"

#include <climits>
#include <stdexcept>
#include <vector>

namespace warptally::agent {
namespace {

constexpr std::array knownMajors{"13", "12"};

void *openAt(const std::string &path)
{
    return ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
}

/// Looks on the loader's path, beside the program's CUDA runtime, and in the toolkit.
void *search(const std::string &major, void *runtime)
{
    std::vector<std::string> directories{""};
    if (std::array<char, PATH_MAX> origin{}; runtime && ::dlinfo(runtime, RTLD_DI_ORIGIN, origin.data()) == 0) {
        for (const char *relative : {"/", "/../../cuda_cupti/lib/"}) // the second is pip's layout for CUDA 12
            directories.push_back(origin.data() + std::string(relative));
    }
    for (const char *toolkit :
         std::array<const char *, 3>{std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), "/usr/local/cuda"}) {
        for (const char *relative : {"/lib64/", "/extras/CUPTI/lib64/"}) {
            if (toolkit)
                directories.push_back(toolkit + std::string(relative));
        }
    }
    for (std::string &path : directories) {
        if (void *library = openAt(path.append("libcupti.so.").append(major)))
            return library;
    }
    return nullptr;
}

} // namespace

void *openCuptiLibrary()
{
    // Two copies of CUPTI in one process break each other, so the program's own comes first.
    for (const std::string major : knownMajors) {
        if (void *library = findLoadedLibrary(("libcupti.so." + major).c_str()))
            return library;
    }
    if (const char *chosen = std::getenv(wire::variable::cupti); chosen && *chosen) {
        if (void *library = openAt(chosen))
            return library;
        throw std::runtime_error(std::string("no CUPTI at ") + wire::variable::cupti + ": " + ::dlerror());
    }
    // A program that loads CUPTI later will want the release of its runtime.
    for (const bool needsRuntime : {true, false}) {
        for (const std::string major : knownMajors) {
            void *runtime = findLoadedLibrary(("libcudart.so." + major).c_str());
            if (void *library = runtime || !needsRuntime ? search(major, runtime) : nullptr)
                return library;
        }
    }
    throw std::runtime_error(std::string("no CUPTI: libcupti.so.13 or .12 is not on the library path, beside the CUDA "
                                         "runtime or in the toolkit. Set ") +
                             wire::variable::cupti + " to the file");
}

} // namespace warptally::agent
