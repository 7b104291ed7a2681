#include "capture/client/test_workload.h"

#include "capture/agent/symbols.h"
#include "model/base/errors.h"

#include <array>
#include <cstdint>
#include <format>

namespace warptally::capture {
namespace {

// The driver compiles it for whichever GPU there is.
constexpr const char *emptyKernelPtx = R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry warptally_doctor() { ret; }
)";

/// The arguments must have the types of the function's parameters.
template <typename... Arguments>
void callDriver(const char *name, Arguments... arguments)
{
    static void *const driver = ::dlopen("libcuda.so.1", RTLD_LAZY);
    int (*function)(Arguments...) = nullptr;
    if (!driver || !agent::findSymbol(driver, name, function))
        throw InputError(std::format("the NVIDIA driver has no {}", name));
    if (const int result = function(arguments...); result != 0)
        throw InputError(std::format("{} failed with CUDA error {}", name, result));
}

} // namespace

void runTestWorkload()
{
    void *context = nullptr;
    void *module = nullptr;
    void *kernel = nullptr;
    std::uint64_t deviceMemory = 0;
    const std::array<char, 4096> hostMemory{};
    callDriver("cuInit", 0U);
    callDriver("cuDevicePrimaryCtxRetain", &context, 0);
    callDriver("cuCtxSetCurrent", context);
    callDriver("cuModuleLoadData", &module, emptyKernelPtx);
    callDriver("cuModuleGetFunction", &kernel, module, "warptally_doctor");
    callDriver("cuMemAlloc_v2", &deviceMemory, hostMemory.size());
    for (int index = 0; index < testMemsetCount; ++index)
        callDriver("cuMemsetD8_v2", deviceMemory, std::uint8_t{0}, hostMemory.size());
    for (int index = 0; index < testCopyCount; ++index)
        callDriver("cuMemcpyHtoD_v2", deviceMemory, hostMemory.data(), hostMemory.size());
    for (int index = 0; index < testKernelCount; ++index)
        callDriver("cuLaunchKernel", kernel, 1U, 1U, 1U, 32U, 1U, 1U, 0U, nullptr, nullptr, nullptr);
    callDriver("cuCtxSynchronize");
}

} // namespace warptally::capture
