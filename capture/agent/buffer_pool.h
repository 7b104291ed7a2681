#pragma once

#include "capture/agent/clock.h"

#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace warptally::agent {

/// The zeroed buffers that CUPTI fills. It calls `propagateScopes` and `takeBack` under its own locks, so nothing here
/// calls it.
class BufferPool
{
public:
    struct Buffer {
        std::uint8_t *bytes = nullptr;
        std::size_t size = 0;
        std::size_t used = 0;
        Time leaseTime = 0;
    };

    /// Empty only if memory has run out: older CUPTI crashes when it is refused.
    Buffer lease();
    /// Ignores a buffer that is another profiler's.
    void takeBack(std::uint8_t *bytes, std::size_t used);

    std::vector<Buffer> takeFilled();
    void recycle(Buffer buffer);

    [[nodiscard]] bool wasLeased(Time time) const;
    [[nodiscard]] std::size_t getAllocatedBytes() const;

    /// Frees what it holds. Returns the number of buffers still lent, which it forgets, as they may yet be written to.
    std::size_t clear();

private:
    mutable std::mutex m_mutex;
    std::unordered_map<std::uint8_t *, Buffer> m_leased;
    std::vector<Buffer> m_filled;
    std::vector<Buffer> m_free;
    std::size_t m_allocatedBytes = 0;
};

} // namespace warptally::agent
