#pragma once

#include "capture/agent/wire.h"
#include "model/base/pattern.h"
#include "model/base/time.h"

#include <absl/container/flat_hash_map.h>

namespace warptally::capture {

/// A window of `count` occurrences of a range, after `skip` of them.
struct RangeWindow {
    Pattern pattern;
    std::int64_t skip = 0;
    std::int64_t count = 1;
};

/// Finds a RangeWindow's edges in one process. Threads report at different times, so events may come in any order.
class RangeCounter
{
public:
    explicit RangeCounter(RangeWindow requested) : m_requested(std::move(requested)) {}

    /// `name` must outlive the counter.
    void opened(wire::RangeId id, Ns time, std::string_view name);
    void closed(wire::RangeId id, Ns time);
    /// Counts the occurrences that began in `complete`, all of whose events have come. Earlier ones are passed over.
    void countCompletedRanges(TimeRange complete);

    [[nodiscard]] std::int64_t seen() const { return m_seen; }
    [[nodiscard]] std::optional<Ns> start() const { return m_start; }
    [[nodiscard]] std::optional<Ns> end() const;

private:
    RangeWindow m_requested;
    absl::flat_hash_map<std::string_view, bool> m_matches;
    absl::flat_hash_map<wire::RangeId, TimeRange> m_uncounted;
    absl::flat_hash_map<wire::RangeId, TimeRange> m_taken;
    std::int64_t m_seen = 0;
    std::optional<Ns> m_start;
};

} // namespace warptally::capture
