#pragma once

#include "capture/agent/decoder.h"
#include "capture/agent/subscription.h"
#include "capture/agent/tracing.h"

#include <optional>

namespace warptally::agent {

/// One recording, from its start until its last record is in the spool. Any function may throw, which ends it.
class CaptureSession
{
public:
    /// `spool` is an empty file, which must stay open.
    CaptureSession(const Cupti &cupti, const Subscription &subscription, Lineage &lineage, int spool,
                   std::int64_t memoryCapBytes);
    ~CaptureSession();
    CaptureSession(const CaptureSession &) = delete;

    /// When `advance` is next due.
    [[nodiscard]] Time nextStep() const { return m_nextStep; }
    /// Spools what has been recorded. Returns false once the window is over.
    bool advance();
    /// Notes the end. Tracing goes on until the GPU has run what was launched.
    void stop(wire::Stopping::Cause cause, std::string_view explanation = {});

private:
    void collect();
    void writeSpool();
    [[nodiscard]] std::int64_t memoryInUse() const;

    const Subscription &m_subscription;
    Lineage &m_lineage;
    std::int64_t m_memoryCapBytes;
    int m_spool;
    std::int64_t m_spooledBytes = 0;
    std::string m_log;
    Decoder m_decoder;
    wire::Losses m_losses;
    std::optional<Time> m_end;
    Time m_nextStep = 0;
    Tracing m_tracing;
};

} // namespace warptally::agent
