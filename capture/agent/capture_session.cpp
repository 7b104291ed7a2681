#include "capture/agent/capture_session.h"

#include "capture/agent/ranges.h"

#include <cerrno>
#include <system_error>
#include <unistd.h>

namespace warptally::agent {
namespace {

using Cause = wire::Stopping::Cause;

// CUPTI's own periodic flush returns only full buffers.
constexpr Time flushPeriod = 200 * millisecond;
constexpr Time drainPeriod = 20 * millisecond;
constexpr Time maxDrainTime = 2000 * millisecond;

} // namespace

CaptureSession::CaptureSession(const Cupti &cupti, const Subscription &subscription, Lineage &lineage, int spool,
                               std::int64_t memoryCapBytes)
    : m_subscription(subscription), m_lineage(lineage), m_memoryCapBytes(memoryCapBytes), m_spool(spool),
      m_decoder(cupti, lineage, subscription.getSampler(), m_log), m_tracing(cupti)
{
    m_subscription.setSamplesLaunches(true);
    m_lineage.keepDestroyedNodes(true);
    ranges::startLogging();
    wire::append(m_log, wire::Began{Clock::now()});
}

CaptureSession::~CaptureSession()
{
    m_tracing.disable();
    m_subscription.setSamplesLaunches(false);
    ranges::stopLogging();
    m_lineage.keepDestroyedNodes(false);
    cuptiBuffers.clear();
}

bool CaptureSession::advance()
{
    const std::string fatalError = m_subscription.fatalError();
    if (!fatalError.empty())
        stop(Cause::CuptiFailure, fatalError);
    else if (memoryInUse() > m_memoryCapBytes)
        stop(Cause::MemoryCap);

    m_tracing.flush();
    const bool awaitsNames = m_decoder.awaitsModuleNames();
    const bool awaitsBuffers = m_end && cuptiBuffers.wasLeased(*m_end);
    collect();
    const Time now = Clock::now();
    m_nextStep = now + (m_end ? drainPeriod : flushPeriod);
    if (!m_end)
        return true;
    const bool isDrained = !awaitsBuffers && !awaitsNames && !m_decoder.awaitsActivity();
    if (!isDrained && fatalError.empty() && now < *m_end + maxDrainTime)
        return true;

    wire::append(m_log, wire::Disabled{now});
    m_tracing.disable();
    collect();
    m_losses.unreturnedBuffers = cuptiBuffers.clear();
    wire::append(m_log, wire::Ended{m_losses});
    writeSpool();
    return false;
}

void CaptureSession::stop(Cause cause, std::string_view explanation)
{
    // A failure spoils a window that is only draining, too.
    if (m_end && cause != Cause::CuptiFailure)
        return;
    m_end = m_nextStep = m_end.value_or(Clock::now());
    m_decoder.ignoreLaunchesFrom(*m_end);
    wire::append(m_log, wire::Stopping{*m_end, cause}, explanation);
}

void CaptureSession::collect()
{
    for (const BufferPool::Buffer &buffer : cuptiBuffers.takeFilled()) {
        if (!m_decoder.decode({buffer.bytes, buffer.used}))
            ++m_losses.damagedBuffers;
        cuptiBuffers.recycle(buffer);
    }
    m_decoder.addModuleNames();
    m_losses.droppedRecords += m_tracing.takeDroppedCount();
    const Time rangesUpTo = Clock::now();
    m_losses.droppedRanges += ranges::collect(m_log);
    wire::append(m_log, wire::Progress{rangesUpTo, m_losses});
    writeSpool();
}

void CaptureSession::writeSpool()
{
    for (std::string_view rest = m_log; !rest.empty();) {
        const ssize_t written = ::pwrite(m_spool, rest.data(), rest.size(), m_spooledBytes);
        if (written < 0)
            throw std::system_error(errno, std::generic_category(), "cannot write the spool");
        m_spooledBytes += written;
        rest.remove_prefix(written);
    }
    m_log.clear();
}

std::int64_t CaptureSession::memoryInUse() const
{
    // The file position is shared with the client, which frees what it has read.
    const std::int64_t unread = m_spooledBytes - ::lseek(m_spool, 0, SEEK_CUR);
    return unread + static_cast<std::int64_t>(cuptiBuffers.getAllocatedBytes() + m_log.capacity());
}

} // namespace warptally::agent
