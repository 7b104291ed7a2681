#include "capture/client/installation.h"

#include "capture/agent/symbols.h"
#include "model/base/errors.h"

#include <format>

namespace warptally::capture {

std::filesystem::path getCommandLinePath()
{
    return std::filesystem::read_symlink("/proc/self/exe").replace_filename("warptally");
}

std::filesystem::path getAgentPath()
{
    auto path = getCommandLinePath().parent_path().parent_path() / WARPTALLY_AGENT_DIR / agentFileName;
    if (std::filesystem::exists(path))
        return path;
    if (WARPTALLY_HAS_AGENT)
        throw InputError(std::format("the capture agent is missing: there is no {}", path.string()));
    throw InputError("this build has no capture agent, because it was built without the CUPTI and NVTX headers. "
                     "Run `./dev build` again, which fetches them or says what to install");
}

std::string findMissingCudaComponent()
{
    constexpr int noDevice = 100;
    constexpr int stubLibrary = 34;
    void *driver = ::dlopen("libcuda.so.1", RTLD_LAZY);
    int (*start)(unsigned) = nullptr;
    if (!driver || !agent::findSymbol(driver, "cuInit", start))
        return "there is no NVIDIA driver (libcuda.so.1 was not found)";
    switch (const int result = start(0)) {
    case 0:
        return {};
    case noDevice:
        return "the NVIDIA driver finds no GPU";
    case stubLibrary:
        return "there is no NVIDIA driver (libcuda.so.1 is the toolkit's stub)";
    default:
        return std::format("the NVIDIA driver does not start (CUDA error {})", result);
    }
}

} // namespace warptally::capture
