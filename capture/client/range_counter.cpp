#include "capture/client/range_counter.h"

namespace warptally::capture {

void RangeCounter::opened(wire::RangeId id, Ns time, std::string_view name)
{
    const auto [known, isNew] = m_matches.try_emplace(name);
    if (isNew)
        known->second = m_requested.pattern.matches(name);
    if (known->second)
        m_uncounted[id] = {time, maxTimestamp};
}

void RangeCounter::closed(wire::RangeId id, Ns time)
{
    for (auto *occurrences : {&m_uncounted, &m_taken}) {
        if (const auto found = occurrences->find(id); found != occurrences->end())
            found->second.end = time;
    }
}

void RangeCounter::countCompletedRanges(TimeRange complete)
{
    std::vector<std::pair<TimeRange, wire::RangeId>> due;
    for (const auto &[id, span] : m_uncounted) {
        if (span.start < complete.end)
            due.emplace_back(span, id);
    }
    std::sort(due.begin(), due.end());
    for (const auto &[span, id] : due) {
        m_uncounted.erase(id);
        if (span.start < complete.start || ++m_seen <= m_requested.skip || std::ssize(m_taken) == m_requested.count)
            continue;
        m_start = m_start.value_or(span.start);
        m_taken[id] = span;
    }
}

std::optional<Ns> RangeCounter::end() const
{
    if (std::ssize(m_taken) < m_requested.count)
        return std::nullopt;
    TimeRange all = TimeRange::empty();
    for (const auto &[id, span] : m_taken)
        all.extendTo(span);
    return all.end == maxTimestamp ? std::nullopt : std::optional(all.end);
}

} // namespace warptally::capture
