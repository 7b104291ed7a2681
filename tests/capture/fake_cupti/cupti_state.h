#pragma once

// What the fake CUPTI's two halves share: cupti.cpp is CUPTI's interface, and gpu.cpp the work that it records.

#include <cupti_activity.h>
#include <cupti_version.h>

#include <list>
#include <mutex>
#include <set>
#include <vector>

namespace fake_cupti {

std::uint64_t steadyNow();

struct Buffer {
    /// Times that are filled in once the GPU has got that far.
    struct Pending {
        std::uint8_t *startAndEnd;
        std::uint64_t start;
        std::uint64_t end;
    };

    pid_t thread = 0; ///< 0 once it is full.
    std::uint8_t *bytes = nullptr;
    std::size_t size = 0;
    std::size_t used = 0;
    std::vector<Pending> pending;
};

struct State {
    std::recursive_mutex mutex;
    CUpti_CallbackFunc subscriber = nullptr;
    void *subscriberData = nullptr;
    std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> callbacks;
    std::set<CUpti_ActivityKind> kinds;
    std::set<CUpti_CallbackId> mutedRuntimeCalls;
    CUpti_BuffersCallbackRequestFunc requestBuffer = nullptr;
    CUpti_BuffersCallbackCompleteFunc returnBuffer = nullptr;
    CUpti_TimestampCallbackFunc clock = nullptr;
    /// From steady time to the recorded one. Unless a clock is registered, that is a foreign one.
    std::uint64_t clockOffset = 0;
    CUpti_ActivityThreadIdType threadIdType = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
    std::uint8_t buffersAreZeroed = 0;
    std::list<Buffer> buffers;
    std::size_t dropped = 0;
    int windows = 0;
    int flushes = 0;

    /// Adds a record of `kind`, begun with `size` bytes, to this thread's buffer. Null if there is no room.
    Buffer *add(CUpti_ActivityKind kind, const void *record, std::size_t size);
    void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
};

extern State &state;

/// As this release lays it out.
std::size_t recordSize(CUpti_ActivityKind kind);

/// What a CUgraphNode or CUgraphExec points to.
struct Handle {
    std::uint64_t id = 0;
};

} // namespace fake_cupti
