#include "capture/agent/tracing.h"

#include "capture/agent/decoder.h"
#include "capture/agent/guarded.h"

#include <utility>

namespace warptally::agent {

BufferPool &cuptiBuffers = *new BufferPool;

namespace {

// Never CUPTI_ACTIVITY_KIND_KERNEL, which runs kernels one at a time. Calls come first, so that kernels have launches.
constexpr std::array kinds{CUPTI_ACTIVITY_KIND_RUNTIME,           CUPTI_ACTIVITY_KIND_DRIVER,
                           CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                           CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET};

void CUPTIAPI provideBuffer(std::uint8_t **bytes, std::size_t *size, std::size_t *maxRecords)
{
    const BufferPool::Buffer buffer = guarded([] { return cuptiBuffers.lease(); });
    *bytes = buffer.bytes;
    *size = buffer.size;
    *maxRecords = 0;
}

void CUPTIAPI takeBackBuffer(CUcontext, std::uint32_t, std::uint8_t *bytes, std::size_t, std::size_t used)
{
    guarded([&] { cuptiBuffers.takeBack(bytes, used); });
}

std::uint64_t CUPTIAPI timestamp()
{
    return static_cast<std::uint64_t>(Clock::now());
}

void skipBookkeeping(const Cupti &cupti, CUpti_CallbackDomain domain, decltype(Cupti::enableDriverFunction) enable)
{
    for (CUpti_CallbackId id = 1; enable && id < Cupti::functionIdLimit; ++id) {
        if (isBookkeeping(cupti.getFunctionName(domain, id)))
            enable(id, 0);
    }
}

} // namespace

Tracing::Tracing(const Cupti &cupti) : m_cupti(cupti)
{
    std::size_t size = sizeof m_oldBuffersAreZeroed;
    m_cupti.getAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &m_oldBuffersAreZeroed);
    m_cupti.getThreadIdType(&m_oldThreadIdType);
    try {
        enable();
    } catch (const std::exception &) {
        disable();
        throw;
    }
}

Tracing::~Tracing()
{
    disable();
}

void Tracing::enable()
{
    // For every window: another profiler may have left its own clock and callbacks behind.
    m_cupti.check(m_cupti.registerTimestampCallback(timestamp), "take a clock");
    m_cupti.check(m_cupti.setThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM), "use the system's thread ids");
    m_cupti.check(m_cupti.registerBufferCallbacks(provideBuffer, takeBackBuffer), "take buffers");
    setBuffersAreZeroed(1);
    static_cast<void>(takeDroppedCount());
    for (; m_kindsEnabled < kinds.size(); ++m_kindsEnabled)
        m_cupti.check(m_cupti.enable(kinds[m_kindsEnabled]), "trace activities");
    skipBookkeeping(m_cupti, CUPTI_CB_DOMAIN_RUNTIME_API, m_cupti.enableRuntimeFunction);
    skipBookkeeping(m_cupti, CUPTI_CB_DOMAIN_DRIVER_API, m_cupti.enableDriverFunction);
}

void Tracing::flush() const
{
    m_cupti.flushAll(0);
}

void Tracing::disable()
{
    if (!std::exchange(m_isOn, false))
        return;
    while (m_kindsEnabled > 0)
        m_cupti.disable(kinds[--m_kindsEnabled]);
    flush();
    m_cupti.flushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    setBuffersAreZeroed(m_oldBuffersAreZeroed);
    m_cupti.setThreadIdType(m_oldThreadIdType);
}

std::size_t Tracing::takeDroppedCount() const
{
    std::size_t dropped = 0;
    m_cupti.getDroppedRecords(nullptr, 0, &dropped);
    return dropped;
}

void Tracing::setBuffersAreZeroed(std::uint8_t areZeroed) const
{
    std::size_t size = sizeof areZeroed;
    m_cupti.setAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &areZeroed);
}

} // namespace warptally::agent
