#pragma once

#include "capture/agent/buffer_pool.h"
#include "capture/agent/cupti_library.h"

namespace warptally::agent {

/// Leaked, since CUPTI may call back while the process exits.
extern BufferPool &cuptiBuffers;

/// CUPTI's activity tracing, into `cuptiBuffers`. What it changes of CUPTI's settings, it restores for the next
/// profiler.
class Tracing
{
public:
    /// Throws std::runtime_error.
    explicit Tracing(const Cupti &cupti);
    ~Tracing();
    Tracing(const Tracing &) = delete;

    /// Has CUPTI return the buffers whose records are all finished. Never waits for the GPU.
    void flush() const;
    /// Stops tracing, and has CUPTI return every buffer.
    void disable();
    /// Since the last call.
    [[nodiscard]] std::size_t takeDroppedCount() const;

private:
    void enable();
    void setBuffersAreZeroed(std::uint8_t areZeroed) const;

    const Cupti &m_cupti;
    std::size_t m_kindsEnabled = 0;
    CUpti_ActivityThreadIdType m_oldThreadIdType = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
    std::uint8_t m_oldBuffersAreZeroed = 0;
    bool m_isOn = true;
};

} // namespace warptally::agent
