#pragma once

#include "model/base/errors.h"

#include <atomic>
#include <cstdint>

namespace warptally {

/// What a long job shares with the thread that waits for it.
struct Progress {
    std::atomic<bool> cancelled = false;
    std::atomic<std::uint64_t> done = 0;
    std::atomic<std::uint64_t> total = 0;

    void throwIfCancelled() const
    {
        if (cancelled.load(std::memory_order_relaxed))
            throw Cancelled();
    }
};

} // namespace warptally
