#pragma once

#include "capture/agent/wire.h"

#include <algorithm>
#include <atomic>
#include <chrono>

namespace warptally::agent {

using wire::Time;

inline constexpr Time millisecond = 1'000'000;

/// Real time that never steps within a window. CUPTI and the ranges both read it.
class Clock
{
public:
    static Time now() { return read<std::chrono::steady_clock>() + m_offset.load(std::memory_order_relaxed); }

    static void setToRealTime()
    {
        // A pause between the two readings can only add to the difference.
        Time minimum = INT64_MAX;
        for (int attempt = 0; attempt < 5; ++attempt) {
            const Time steady = read<std::chrono::steady_clock>();
            minimum = std::min(minimum, read<std::chrono::system_clock>() - steady);
        }
        m_offset = minimum;
    }

private:
    template <typename Source>
    static Time read()
    {
        return std::chrono::nanoseconds(Source::now().time_since_epoch()).count();
    }

    static inline std::atomic<Time> m_offset = 0;
};

} // namespace warptally::agent
