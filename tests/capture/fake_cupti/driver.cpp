// A fake CUPTI libcuda: it starts the agent as the driver does, and describes two synthetic GPUs, of which one is in
// use.

#include "capture/agent/symbols.h"
#include "tests/capture/fake_cupti/fake_cupti.h"

#include <cuda.h>

#include <cstring>

namespace {

/// The fake CUPTI holds the synthetic GPU, and only the agent may have loaded it.
template <typename... Arguments>
CUresult runOnGpu(const char *name, Arguments... arguments)
{
    void (*function)(Arguments...) = nullptr;
    void *cupti = warptally::agent::findLoadedLibrary("libcupti.so.13");
    if (cupti && warptally::agent::findSymbol(cupti, name, function))
        function(arguments...);
    return CUDA_SUCCESS;
}

} // namespace

CUresult cuInit(unsigned)
{
    if (fake_cupti::hasQuirk("no-gpu"))
        return CUDA_ERROR_NO_DEVICE;
    const char *path = std::getenv("CUDA_INJECTION64_PATH");
    void *agent = path ? ::dlopen(path, RTLD_NOW) : nullptr;
    if (int (*initialize)() = nullptr; agent && warptally::agent::findSymbol(agent, "InitializeInjection", initialize))
        return initialize() == 1 ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 2;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *, int *isActive)
{
    *isActive = device == 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice)
{
    std::strncpy(name, "Synthetic GPU", size);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice)
{
    *value = attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT ? 132 : 9;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *, CUdevice)
{
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext)
{
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize()
{
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *, const void *)
{
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *, CUmodule, const char *)
{
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *, std::size_t)
{
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8(CUdeviceptr, unsigned char, std::size_t bytes)
{
    return runOnGpu("fakeSetMemory", bytes);
}

CUresult cuMemcpyHtoD(CUdeviceptr, const void *, std::size_t bytes)
{
    return fake_cupti::hasQuirk("no-copies") ? CUDA_SUCCESS : runOnGpu("fakeCopyToDevice", bytes);
}

CUresult cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream,
                        void **, void **)
{
    return runOnGpu("fakeLaunchKernel", "kernel", 2);
}
