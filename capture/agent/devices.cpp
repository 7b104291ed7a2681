#include "capture/agent/devices.h"

#include "capture/agent/symbols.h"

#include <cuda.h>

namespace warptally::agent {
namespace {

template <typename Function, typename... Arguments>
bool askDriver(const char *name, Arguments... arguments)
{
    void *driver = findLoadedLibrary("libcuda.so.1");
    if (!driver)
        return false;
    Function *function = nullptr;
    const bool answered = findSymbol(driver, name, function) && function(arguments...) == CUDA_SUCCESS;
    ::dlclose(driver);
    return answered;
}

} // namespace

std::optional<wire::Device> describeDevice(int id)
{
    wire::Device device{.id = id};
    auto &name = device.name.bytes;
    if (!askDriver<decltype(cuDeviceGetName)>("cuDeviceGetName", name.data(), static_cast<int>(name.size()), id))
        return std::nullopt;
    const auto read = [id](CUdevice_attribute attribute, int &value) {
        askDriver<decltype(cuDeviceGetAttribute)>("cuDeviceGetAttribute", &value, attribute, id);
    };
    read(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device.computeMajor);
    read(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device.computeMinor);
    read(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device.multiprocessors);
    askDriver<decltype(cuDeviceTotalMem)>("cuDeviceTotalMem_v2", &device.memoryBytes, id);
    return device;
}

std::vector<wire::Device> listUsedDevices()
{
    std::vector<wire::Device> devices;
    int count = 0;
    askDriver<decltype(cuDeviceGetCount)>("cuDeviceGetCount", &count);
    for (int id = 0; id < count; ++id) {
        unsigned flags = 0;
        int isActive = 0;
        askDriver<decltype(cuDevicePrimaryCtxGetState)>("cuDevicePrimaryCtxGetState", id, &flags, &isActive);
        if (const auto device = isActive ? describeDevice(id) : std::nullopt)
            devices.push_back(*device);
    }
    return devices;
}

} // namespace warptally::agent
