#pragma once

#include "model/trace/rank.h"

#include <span>

namespace warptally {

/// Where one rank's threads waited for its GPUs, and its streams for each other.
class SynchronizationIndex
{
public:
    struct Blocking {
        TimeRange span;
        SliceRef call;
        /// What a blocking copy copied.
        std::optional<Row> copy;
    };

    explicit SynchronizationIndex(const Rank &rank);

    /// The thread's syncs, frees and copies that did not return before the GPU had caught up, as far as they overlap
    /// `span`. They are in order, and do not overlap each other.
    [[nodiscard]] std::span<const Blocking> findBlockingCalls(ThreadId thread, TimeRange span) const;
    /// Whether the thread told a stream to wait for an event during `span`.
    [[nodiscard]] bool findQueuedStreamWait(ThreadId thread, TimeRange span) const;
    /// Whether the trace says which event each stream waited for.
    [[nodiscard]] bool statesEvents() const { return !m_awaited.empty(); }
    /// The last to end of the activities on other streams that the trace says this one waited for.
    [[nodiscard]] std::optional<Row> findAwaited(Row activity) const;

private:
    void readEvents(const Rank &rank, TrackId syncs);

    IdVector<ThreadId, std::vector<Blocking>> m_blocking;
    IdVector<ThreadId, std::vector<Ns>> m_streamWaits;
    absl::flat_hash_map<Row, Row> m_awaited;
};

} // namespace warptally
