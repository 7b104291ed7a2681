#include "capture/agent/decoder.h"

#include "capture/agent/devices.h"

#include <algorithm>

namespace warptally::agent {
namespace {

using wire::Activity;
using wire::Call;

template <std::size_t count>
std::string nameAt(const std::array<const char *, count> &names, std::size_t index)
{
    return names[index < count ? index : 0];
}

// Copies are named as PyTorch's profiler names them.
std::string getMemoryName(std::size_t kind)
{
    constexpr std::array names{"Unknown", "Pageable", "Pinned",        "Device",
                               "Array",   "Managed",  "Device Static", "Managed Static"};
    return nameAt(names, kind);
}

std::string getDirectionName(std::size_t kind)
{
    constexpr std::array names{"Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA",
                               "AtoD",    "DtoA", "DtoD", "HtoH", "PtoP"};
    return nameAt(names, kind);
}

Call::Effect getEffect(std::string_view function)
{
    if (function.ends_with("GraphLaunch"))
        return Call::Effect::LaunchesGraph;
    const bool launches = function.starts_with("cudaLaunch") || function.starts_with("cuLaunch");
    return launches && function.contains("Kernel") ? Call::Effect::LaunchesKernel : Call::Effect::None;
}

template <typename Record>
const Record &as(const CUpti_Activity *record)
{
    return *reinterpret_cast<const Record *>(record);
}

} // namespace

bool isBookkeeping(std::string_view function)
{
    constexpr auto functions = std::to_array<std::string_view>({
        "cudaGetDevice",
        "cudaSetDevice",
        "cudaGetDeviceCount",
        "cudaGetLastError",
        "cudaPeekAtLastError",
        "cudaDeviceGetAttribute",
        "cudaFuncGetAttributes",
        "cudaPointerGetAttributes",
        "cudaStreamIsCapturing",
        "cudaStreamGetCaptureInfo",
        "cudaStreamGetPriority",
        "cudaThreadExchangeStreamCaptureMode",
        "cudaPushCallConfiguration",
        "cudaPopCallConfiguration",
        "cudaGetKernel",
        "cuCtxGetCurrent",
        "cuCtxGetDevice",
        "cuDeviceGet",
        "cuDeviceGetAttribute",
        "cuDeviceGetCount",
        "cuDeviceGetName",
        "cuDeviceTotalMem",
        "cuDevicePrimaryCtxGetState",
        "cuFuncGetAttribute",
        "cuGetProcAddress",
        "cuKernelGetAttribute",
        "cuKernelGetName",
        "cuPointerGetAttribute",
        "cuStreamIsCapturing",
        "cuStreamGetCaptureInfo",
    });
    return std::ranges::contains(functions, function);
}

Decoder::Decoder(const Cupti &cupti, const Lineage &lineage, const StackSampler *sampler, std::string &log)
    : m_cupti(cupti), m_lineage(lineage), m_sampler(sampler), m_log(log)
{
}

// Records carry no size or version. Each later layout so far begins with the fields of those read here.
bool Decoder::decode(std::span<std::uint8_t> buffer)
{
    CUpti_Activity *record = nullptr;
    while (!buffer.empty()) {
        const CUptiResult result = m_cupti.getNextRecord(buffer.data(), buffer.size(), &record);
        if (result != CUPTI_SUCCESS)
            return result == CUPTI_ERROR_MAX_LIMIT_REACHED;
        switch (record->kind) {
        case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
            addKernel(as<CUpti_ActivityKernel9>(record));
            break;
        case CUPTI_ACTIVITY_KIND_MEMCPY:
            addCopy(as<CUpti_ActivityMemcpy5>(record));
            break;
        case CUPTI_ACTIVITY_KIND_MEMCPY2:
            addCopy(as<CUpti_ActivityMemcpyPtoP4>(record));
            break;
        case CUPTI_ACTIVITY_KIND_MEMSET:
            addMemset(as<CUpti_ActivityMemset4>(record));
            break;
        case CUPTI_ACTIVITY_KIND_RUNTIME:
            addCall(as<CUpti_ActivityAPI>(record), Call::Api::Runtime);
            break;
        case CUPTI_ACTIVITY_KIND_DRIVER:
            addCall(as<CUpti_ActivityAPI>(record), Call::Api::Driver);
            break;
        default:
            break;
        }
    }
    return true;
}

void Decoder::addKernel(const CUpti_ActivityKernel9 &kernel)
{
    addActivity(kernel, {.bytes = static_cast<std::uint64_t>(kernel.staticSharedMemory) + kernel.dynamicSharedMemory,
                         .type = Activity::Type::Kernel,
                         .name = intern(kernel.name ? kernel.name : "unnamed kernel"),
                         .registers = kernel.registersPerThread,
                         .grid = {kernel.gridX, kernel.gridY, kernel.gridZ},
                         .block = {kernel.blockX, kernel.blockY, kernel.blockZ}});
}

template <typename Record>
void Decoder::addCopy(const Record &copy)
{
    const std::string name = "Memcpy " + getDirectionName(copy.copyKind) + " (" + getMemoryName(copy.srcKind) + " -> " +
                             getMemoryName(copy.dstKind) + ")";
    addActivity(copy, {.bytes = copy.bytes, .type = Activity::Type::Copy, .name = intern(name)});
}

void Decoder::addMemset(const CUpti_ActivityMemset4 &memset)
{
    const std::string name = "Memset (" + getMemoryName(memset.memoryKind) + ")";
    addActivity(memset, {.bytes = memset.bytes, .type = Activity::Type::Memset, .name = intern(name)});
}

template <typename Record>
void Decoder::addActivity(const Record &record, Activity activity)
{
    activity.start = static_cast<wire::Time>(record.start);
    activity.end = static_cast<wire::Time>(record.end);
    activity.device = record.deviceId;
    activity.context = record.contextId;
    activity.stream = record.streamId;
    activity.correlation = record.correlationId;
    activity.graph = record.graphId;
    activity.graphNode = wire::NodeId{record.graphNodeId};
    m_latestRun = std::max(m_latestRun, activity.correlation);

    if (m_devicesSeen.insert(activity.device).second) {
        if (const auto device = describeDevice(static_cast<int>(activity.device)))
            wire::append(m_log, *device);
    }
    if (activity.graphNode != wire::NodeId::None && m_nodesSeen.insert(activity.graphNode).second)
        addOrigin(activity.graphNode, activity.graph);
    wire::append(m_log, activity);
}

void Decoder::addCall(const CUpti_ActivityAPI &call, Call::Api api)
{
    const Function &called = function(api, call.cbid);
    if (called.isBookkeeping)
        return;
    const Call record{.start = static_cast<wire::Time>(call.start),
                      .end = static_cast<wire::Time>(call.end),
                      .name = called.name,
                      .thread = call.threadId,
                      .correlation = call.correlationId,
                      .result = call.returnValue,
                      .api = api,
                      .effect = called.effect,
                      .stack = addStack(m_sampler ? m_sampler->findLaunch(call.correlationId) : wire::StackId::None)};
    if (record.effect != Call::Effect::None && record.result == 0 && record.start < m_launchLimit)
        m_latestLaunch = std::max(m_latestLaunch, record.correlation);
    wire::append(m_log, record);
}

void Decoder::addOrigin(wire::NodeId node, std::uint32_t graph)
{
    if (const Lineage::Origin origin = m_lineage.getOrigin(node)) {
        wire::append(m_log, wire::GraphNode{node, intern(origin->own), intern(origin->mainThread),
                                            m_lineage.wasUpdated(graph), addStack(origin->python)});
    }
}

wire::StackId Decoder::addStack(wire::StackId stack)
{
    if (stack == wire::StackId::None || !m_loggedFrames.insert(stack).second)
        return stack;
    const StackSampler::Frame frame = m_sampler->getFrame(stack);
    wire::append(m_log, wire::StackFrame{stack, addStack(frame.parent), intern(frame.function->file),
                                         intern(frame.function->name), frame.line, frame.module});
    if (frame.module != wire::ModuleId::None)
        m_loggedModuleNames.try_emplace(frame.module);
    return stack;
}

void Decoder::addModuleNames()
{
    if (!m_sampler)
        return;
    const ModuleRegistry &modules = m_sampler->getModules();
    const std::pair state(modules.getNameVersion(), m_loggedModuleNames.size());
    if (std::exchange(m_loggedNameState, state) == state)
        return;
    for (auto &[id, loggedName] : m_loggedModuleNames) {
        if (std::string name = modules.getName(id); name != loggedName)
            wire::append(m_log, wire::ModuleName{id}, loggedName = std::move(name));
    }
}

const Decoder::Function &Decoder::function(Call::Api api, CUpti_CallbackId id)
{
    if (const auto known = m_functions.find({api, id}); known != m_functions.end())
        return known->second;
    std::string name = m_cupti.getFunctionName(
        api == Call::Api::Driver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API, id);
    if (name.empty())
        name = "CUDA function " + std::to_string(id);
    return m_functions[{api, id}] = {intern(name), getEffect(name), isBookkeeping(name)};
}

// By content: the address of a kernel's name is used again once its module is unloaded.
wire::TextId Decoder::intern(std::string_view text)
{
    if (const auto known = m_texts.find(text); known != m_texts.end())
        return known->second;
    const auto id = static_cast<wire::TextId>(m_texts.size());
    wire::append(m_log, wire::Text{id}, text);
    m_texts.emplace(text, id);
    return id;
}

} // namespace warptally::agent
