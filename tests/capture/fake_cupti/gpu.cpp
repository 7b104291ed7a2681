#include "tests/capture/fake_cupti/cupti_state.h"
#include "tests/capture/fake_cupti/fake_cupti.h"

#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>

#include <array>
#include <cstddef>
#include <optional>
#include <pthread.h>
#include <thread>
#include <unistd.h>

namespace fake_cupti {
namespace {

using namespace std::chrono_literals;
using Lock = std::lock_guard<std::recursive_mutex>;

struct Kernel {
    const char *name;
    std::chrono::nanoseconds duration;
    std::uint64_t node = 0;
    std::uint32_t graph = 0;
};

std::uint32_t lastCorrelation = 0;
std::uint64_t gpuFreeAt = 0;
std::uint32_t lastGraph = 0;
std::optional<std::vector<Kernel>> capturing;
std::vector<Kernel> executable;
// Every graph uses the same handles again, for nodes with new ids.
std::array<Handle, 64> sourceNodes;
std::array<Handle, 64> clonedNodes;

std::uint32_t call(CUpti_ActivityKind kind, CUpti_CallbackId id, std::uint32_t correlation = ++lastCorrelation)
{
    for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
        const CUpti_CallbackData data{.callbackSite = site, .correlationId = correlation};
        state.notify(kind == CUPTI_ACTIVITY_KIND_RUNTIME ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API, id,
                     &data);
    }
    if (state.kinds.contains(kind) && (kind != CUPTI_ACTIVITY_KIND_RUNTIME || !state.mutedRuntimeCalls.contains(id))) {
        const bool isSystem = state.threadIdType == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
        CUpti_ActivityAPI record{kind, id, steadyNow() + state.clockOffset};
        record.end = record.start + 1;
        record.processId = ::getpid();
        record.threadId = static_cast<std::uint32_t>(isSystem ? ::gettid() : ::pthread_self());
        record.correlationId = correlation;
        state.add(kind, &record, sizeof record);
        // Wider than any error in the clock's offset, so that the call lies inside its ranges.
        for (const std::uint64_t until = steadyNow() + 1000; steadyNow() < until;) {
        }
    }
    return correlation;
}

template <typename Record>
void run(CUpti_ActivityKind kind, Record record, std::uint32_t correlation, std::chrono::nanoseconds duration,
         Fate fate = Fate::Recorded)
{
    const std::uint64_t start = std::max(gpuFreeAt, steadyNow() + 3000);
    gpuFreeAt = start + duration.count();
    if (!state.kinds.contains(kind))
        return;
    if (fate == Fate::Dropped) {
        ++state.dropped;
        return;
    }
    record.kind = fate == Fate::Invalid ? CUPTI_ACTIVITY_KIND_INVALID : kind;
    record.contextId = 1;
    record.streamId = 7;
    record.correlationId = correlation;
    Buffer *buffer = state.add(kind, &record, sizeof record);
    if (fate == Fate::Recorded)
        buffer->pending.push_back(
            {buffer->bytes + buffer->used - recordSize(kind) + offsetof(Record, start), start, gpuFreeAt});
}

void runKernel(const Kernel &kernel, std::uint32_t correlation, Fate fate = Fate::Recorded)
{
    CUpti_ActivityKernel9 record{};
    record.name = kernel.name;
    record.gridX = 132, record.gridY = 2, record.gridZ = 1;
    record.blockX = 128, record.blockY = 1, record.blockZ = 1;
    record.registersPerThread = 40;
    record.staticSharedMemory = 16;
    record.dynamicSharedMemory = 1024;
    record.graphNodeId = kernel.node;
    record.graphId = kernel.graph;
    run(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, record, correlation, kernel.duration, fate);
}

template <typename Record>
Record copyRecord(std::uint8_t direction, std::uint8_t from, std::uint64_t bytes)
{
    Record record{};
    record.copyKind = direction;
    record.srcKind = from;
    record.dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    record.bytes = bytes;
    return record;
}

void notifyNode(CUpti_CallbackId event, Handle &node, Handle *original = nullptr)
{
    CUpti_GraphData graph{};
    graph.node = reinterpret_cast<CUgraphNode>(&node);
    graph.originalNode = reinterpret_cast<CUgraphNode>(original);
    CUpti_ResourceData resource{};
    resource.resourceDescriptor = &graph;
    state.notify(CUPTI_CB_DOMAIN_RESOURCE, event, &resource);
}

template <typename Work>
void insideDriverCall(CUpti_CallbackId id, const void *parameters, Work work)
{
    CUresult result = CUDA_SUCCESS;
    CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER, .functionParams = parameters};
    state.notify(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    work();
    data.callbackSite = CUPTI_API_EXIT;
    data.functionReturnValue = &result;
    state.notify(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

std::uint64_t nodeId(std::size_t position)
{
    return std::uint64_t{lastGraph} << 32 | position;
}

template <typename Condition>
void await(Condition isMet)
{
    for (;; std::this_thread::sleep_for(2ms)) {
        const Lock lock(state.mutex);
        if (isMet())
            return;
    }
}

} // namespace

void launchKernel(const char *name, std::chrono::nanoseconds duration, Fate fate)
{
    const Lock lock(state.mutex);
    const std::uint32_t correlation =
        call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000);
    if (!capturing)
        return runKernel({name, duration}, correlation, fate);
    Handle &node = sourceNodes.at(capturing->size()) = {nodeId(capturing->size())};
    capturing->push_back({name, duration});
    notifyNode(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, node);
}

void launchThroughDriver(const char *name, std::chrono::nanoseconds duration)
{
    const Lock lock(state.mutex);
    runKernel({name, duration}, call(CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
}

void copyToDevice(std::uint64_t bytes)
{
    const Lock lock(state.mutex);
    run(CUPTI_ACTIVITY_KIND_MEMCPY,
        copyRecord<CUpti_ActivityMemcpy5>(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, CUPTI_ACTIVITY_MEMORY_KIND_PINNED, bytes),
        call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020), 5us);
}

void copyToPeer(std::uint64_t bytes)
{
    const Lock lock(state.mutex);
    run(CUPTI_ACTIVITY_KIND_MEMCPY2,
        copyRecord<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                              bytes),
        call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyPeerAsync_v4000), 5us);
}

void setMemory(std::uint64_t bytes)
{
    const Lock lock(state.mutex);
    CUpti_ActivityMemset4 record{};
    record.bytes = bytes;
    record.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    run(CUPTI_ACTIVITY_KIND_MEMSET, record,
        call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaMemsetAsync_v3020), 2us);
}

void getDevice()
{
    const Lock lock(state.mutex);
    call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020);
}

void beginCapture()
{
    const Lock lock(state.mutex);
    call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaStreamBeginCapture_v10000);
    ++lastGraph;
    capturing.emplace();
}

void endCapture()
{
    const Lock lock(state.mutex);
    call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaStreamEndCapture_v10000);
    executable = std::move(capturing.value());
    capturing.reset();
    ++lastGraph;
    insideDriverCall(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, nullptr, [] {
        for (std::size_t index = 0; index < executable.size(); ++index) {
            executable[index].node = clonedNodes[index].id = nodeId(index);
            executable[index].graph = lastGraph;
            notifyNode(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, clonedNodes[index]);
            notifyNode(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, clonedNodes[index], &sourceNodes[index]);
        }
    });
    for (std::size_t index = 0; index < executable.size(); ++index)
        notifyNode(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, sourceNodes[index]);
}

void replayGraph()
{
    const Lock lock(state.mutex);
    if (executable.empty())
        return;
    const std::uint32_t correlation =
        call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000);
    for (const Kernel &kernel : executable)
        runKernel(kernel, hasQuirk("wrong-ids") && state.windows > 1 ? correlation - 1 : correlation);
}

void updateGraph()
{
    const Lock lock(state.mutex);
    const Handle graph{lastGraph};
    const Handle *firstParameter = &graph;
    insideDriverCall(CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2, static_cast<const void *>(&firstParameter), [] {});
}

void failFatally()
{
    const Lock lock(state.mutex);
    const struct {
        CUptiResult result;
        const char *message;
    } notification{CUPTI_ERROR_OUT_OF_MEMORY, "synthetic failure"};
    state.notify(static_cast<CUpti_CallbackDomain>(6), 1, &notification);
    state.kinds.clear();
}

bool isTracing()
{
    const Lock lock(state.mutex);
    return !state.kinds.empty();
}

void awaitDelivery()
{
    int flushes = 0;
    await([&] {
        flushes = state.flushes;
        return state.buffers.empty();
    });
    // The worker may have had the last buffer in hand during the first.
    await([&] { return state.flushes > flushes + 1; });
}

} // namespace fake_cupti
