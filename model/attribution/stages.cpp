#include "model/attribution/stages.h"

#include "model/trace/names.h"

namespace warptally {

IdVector<TypeId, bool> findStageTypes(const Rank &rank, const std::optional<Pattern> &pattern)
{
    const auto isRange = [](const SliceType &type) {
        return type.kind == SliceKind::Range || type.kind == SliceKind::GpuRange;
    };
    const auto isCalledStage = [&](const SliceType &type) { return isRange(type) && type.name.starts_with("STAGE "); };
    const bool hasNamedStages = std::ranges::any_of(rank.types, isCalledStage);
    IdVector<TypeId, bool> isStage;
    for (const SliceType &type : rank.types) {
        isStage.add(isRange(type) && (pattern          ? pattern->matches(type.name)
                                      : hasNamedStages ? isCalledStage(type)
                                                       : !isStepMarker(type.name)));
    }
    return isStage;
}

std::vector<SliceRef> findStageRanges(const Rank &rank, const IdVector<TypeId, bool> &types)
{
    std::vector<SliceRef> ranges;
    for (const TrackId id : rank.tracks.ids()) {
        const Track &track = rank.tracks[id];
        const std::ptrdiff_t sorted = std::ssize(ranges);
        for (Row row = 0; track.kind == SliceKind::Range && row < track.size(); ++row) {
            if (types[track.type[row]])
                ranges.push_back({id, row});
        }
        std::inplace_merge(ranges.begin(), ranges.begin() + sorted, ranges.end(),
                           [&](SliceRef a, SliceRef b) { return rank.precedes(a, b); });
    }
    return ranges;
}

InnermostSpan::InnermostSpan(const std::vector<TimeRange> &spans) : m_changes{{std::numeric_limits<Ns>::min(), none}}
{
    std::vector<std::size_t> open;
    const auto closeUntil = [&](Ns time) {
        while (!open.empty() && spans[open.back()].end <= time) {
            const Ns end = std::max(spans[open.back()].end, m_changes.back().first);
            open.pop_back();
            m_changes.emplace_back(end, open.empty() ? none : open.back());
        }
    };
    for (std::size_t index = 0; index < spans.size(); ++index) {
        if (spans[index].length() == 0)
            continue;
        closeUntil(spans[index].start);
        open.push_back(index);
        m_changes.emplace_back(spans[index].start, index);
    }
    closeUntil(std::numeric_limits<Ns>::max());
}

std::size_t InnermostSpan::at(Ns time)
{
    if (m_changes[m_cursor].first > time || (m_cursor + 1 < m_changes.size() && m_changes[m_cursor + 1].first <= time))
        m_cursor =
            std::ranges::upper_bound(m_changes, time, {}, &std::pair<Ns, std::size_t>::first) - m_changes.begin() - 1;
    return m_changes[m_cursor].second;
}

} // namespace warptally
