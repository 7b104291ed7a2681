#include "tests/capture/fake_cupti/cupti_state.h"
#include "tests/capture/fake_cupti/fake_cupti.h"

#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <map>
#include <thread>
#include <unistd.h>
#include <utility>

namespace fake_cupti {

State &state = *new State;

namespace {

using Lock = std::lock_guard<std::recursive_mutex>;
enum class Delivery { Full, Finished, Forced };

std::mutex &deliveryMutex = *new std::mutex;

/// The latest buffers go first, and none goes while it has an unfinished record, unless it is forced.
void deliver(Delivery delivery)
{
    const std::lock_guard oneAtATime(deliveryMutex);
    std::list<Buffer> due;
    CUpti_BuffersCallbackCompleteFunc returnBuffer = nullptr;
    {
        const Lock lock(state.mutex);
        returnBuffer = state.returnBuffer;
        const std::uint64_t now = steadyNow();
        for (auto next = state.buffers.begin(); next != state.buffers.end();) {
            const auto buffer = next++;
            std::erase_if(buffer->pending, [now](const Buffer::Pending &record) {
                const std::array times{record.start + state.clockOffset, record.end + state.clockOffset};
                return record.end <= now && std::memcpy(record.startAndEnd, times.data(), sizeof times);
            });
            const bool isRequested = buffer->thread == 0 || delivery != Delivery::Full;
            if (delivery == Delivery::Forced || (isRequested && buffer->pending.empty()))
                due.splice(due.begin(), state.buffers, buffer);
        }
    }
    for (const Buffer &buffer : due) {
        if (const char *dump = std::getenv("FAKE_CUPTI_DUMP"))
            std::ofstream(dump, std::ios::app).write(reinterpret_cast<char *>(buffer.bytes), buffer.used);
        returnBuffer(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
    }
}

void startWorker()
{
    std::thread([] {
        for (;;) {
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
            deliver(Delivery::Full);
        }
    }).detach();
}

template <typename Change>
CUptiResult withDriver(Change change)
{
    if (hasQuirk("no-driver"))
        return CUPTI_ERROR_UNKNOWN;
    if (hasQuirk("old-driver"))
        return CUPTI_ERROR_NOT_INITIALIZED;
    const Lock lock(state.mutex);
    change();
    return CUPTI_SUCCESS;
}

} // namespace

std::uint64_t steadyNow()
{
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::size_t recordSize(CUpti_ActivityKind kind)
{
    // CUDA 13.0 added eight bytes to kernels and to copies.
    static const std::size_t growth = hasQuirk("cuda12") ? 0 : hasQuirk("padded") ? 72 : 8;
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return sizeof(CUpti_ActivityKernel9) + growth;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return sizeof(CUpti_ActivityMemcpy5) + growth;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return sizeof(CUpti_ActivityMemcpyPtoP4);
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return sizeof(CUpti_ActivityMemset4);
    default:
        return sizeof(CUpti_ActivityAPI);
    }
}

Buffer *State::add(CUpti_ActivityKind kind, const void *record, std::size_t size)
{
    auto buffer = std::ranges::find(buffers, ::gettid(), &Buffer::thread);
    if (buffer == buffers.end() || buffer->used + recordSize(kind) > buffer->size) {
        if (buffer != buffers.end())
            buffer->thread = 0;
        Buffer fresh{.thread = ::gettid()};
        std::size_t maxRecords = 0;
        requestBuffer(&fresh.bytes, &fresh.size, &maxRecords); // With the lock held, as CUPTI does.
        const bool isDirty =
            buffersAreZeroed && std::count(fresh.bytes, fresh.bytes + fresh.size, 0) != static_cast<long>(fresh.size);
        if (!fresh.bytes || reinterpret_cast<std::uintptr_t>(fresh.bytes) % 8 != 0 || isDirty)
            std::abort();
        buffer = buffers.insert(buffers.end(), fresh);
    }
    std::memcpy(buffer->bytes + buffer->used, record, size);
    buffer->used += recordSize(kind);
    return &*buffer;
}

void State::notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (subscriber && callbacks.contains({domain, id}))
        subscriber(subscriberData, domain, id, data);
}

} // namespace fake_cupti

using namespace fake_cupti;

extern "C" {

CUptiResult cuptiGetVersion(std::uint32_t *version)
{
    *version = hasQuirk("cuda12") ? 26 : hasQuirk("padded") ? 130900 : 130001;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    *text = result == CUPTI_ERROR_NOT_INITIALIZED ? "CUPTI_ERROR_NOT_INITIALIZED" : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, std::uint32_t id, const char **name)
{
#define RUNTIME(function) {{CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##function}, #function}
#define DRIVER(function)                                                                                               \
    {                                                                                                                  \
        {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##function}, #function                                    \
    }
    static const auto &names = *new std::map<std::pair<CUpti_CallbackDomain, std::uint32_t>, const char *>{
        RUNTIME(cudaGetDevice_v3020),           RUNTIME(cudaLaunchKernel_v7000),      RUNTIME(cudaMemcpyAsync_v3020),
        RUNTIME(cudaMemcpyPeerAsync_v4000),     RUNTIME(cudaMemsetAsync_v3020),       RUNTIME(cudaGraphLaunch_v10000),
        RUNTIME(cudaStreamBeginCapture_v10000), RUNTIME(cudaStreamEndCapture_v10000), DRIVER(cuLaunchKernel),
        DRIVER(cuGraphInstantiateWithFlags),    DRIVER(cuGraphExecUpdate_v2),
    };
    const auto found = names.find({domain, id});
    *name = found == names.end() ? nullptr : found->second;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
    const Lock lock(state.mutex);
    if (state.subscriber)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    return withDriver([&] {
        state.subscriber = callback;
        state.subscriberData = data;
        *handle = reinterpret_cast<CUpti_SubscriberHandle>(&state);
    });
}

#if CUPTI_API_VERSION >= 130000
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data,
                              CUpti_SubscriberParams *names)
{
    if (names->structSize != sizeof *names)
        return CUPTI_ERROR_INVALID_PARAMETER;
    std::strncpy(names->oldSubscriberName, "the fake CUPTI's rival", names->oldSubscriberSize);
    return cuptiSubscribe(handle, callback, data);
}
#endif

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle)
{
    return withDriver([] {
        state.subscriber = nullptr;
        state.callbacks.clear();
    });
}

CUptiResult cuptiEnableCallback(std::uint32_t enable, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id)
{
    return withDriver([&] {
        if (enable != 0)
            state.callbacks.emplace(domain, id);
        else
            state.callbacks.erase({domain, id});
    });
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, std::uint64_t *id)
{
    *id = reinterpret_cast<const Handle *>(node)->id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphExecId(CUgraphExec graph, std::uint32_t *id)
{
    *id = reinterpret_cast<const Handle *>(graph)->id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetThreadIdType(CUpti_ActivityThreadIdType *type)
{
    return withDriver([&] { *type = state.threadIdType; });
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    return withDriver([&] { state.threadIdType = type; });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    const Lock lock(state.mutex);
    if (!state.requestBuffer)
        startWorker();
    state.requestBuffer = request;
    state.returnBuffer = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
    return withDriver([&] { state.clock = clock; });
}

CUptiResult cuptiActivityGetAttribute(CUpti_ActivityAttribute, std::size_t *, void *value)
{
    return withDriver([&] { *static_cast<std::uint8_t *>(value) = state.buffersAreZeroed; });
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute, std::size_t *, void *value)
{
    return withDriver([&] { state.buffersAreZeroed = *static_cast<std::uint8_t *>(value); });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL)
        std::abort(); // It would run the program's kernels one at a time.
    return withDriver([&] {
        if (state.kinds.empty()) {
            ++state.windows;
            // The least of several tries, in case the thread is put aside between the two readings.
            state.clockOffset = state.clock ? UINT64_MAX : 0;
            for (int attempt = 0; state.clock && attempt < 10; ++attempt) {
                const std::uint64_t before = steadyNow();
                state.clockOffset = std::min(state.clockOffset, state.clock() - before);
            }
        }
        state.kinds.insert(kind);
    });
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    return withDriver([&] {
        state.kinds.erase(kind);
        state.clock = nullptr; // As if another profiler came between two windows.
    });
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, std::uint8_t)
{
    return withDriver([&] { state.mutedRuntimeCalls.insert(id); });
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flags)
{
    const CUptiResult result = withDriver([] { ++state.flushes; });
    deliver(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? Delivery::Forced : Delivery::Finished);
    return result;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t *buffer, std::size_t size, CUpti_Activity **record)
{
    std::uint8_t *next = *record ? reinterpret_cast<std::uint8_t *>(*record) + recordSize((*record)->kind) : buffer;
    if (next >= buffer + size)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = reinterpret_cast<CUpti_Activity *>(next);
    return (*record)->kind == CUPTI_ACTIVITY_KIND_INVALID ? CUPTI_ERROR_INVALID_KIND : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, std::uint32_t, std::size_t *dropped)
{
    const Lock lock(state.mutex);
    *dropped = std::exchange(state.dropped, 0);
    return CUPTI_SUCCESS;
}

} // extern "C"
