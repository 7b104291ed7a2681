#include "widgets/timeline/timeline_layout.h"

#include "model/items/qt_text.h"

namespace warptally {

void TimelineLayout::reset(std::shared_ptr<const TimelineIndex> index)
{
    constexpr std::size_t maxRanksBesideAnOpenOne = 12;
    constexpr std::size_t deepestOpenTrack = 12;
    m_index = std::move(index);
    m_states.clear();
    const bool opensFirstRank = m_index->trace->ranks.size() <= maxRanksBesideAnOpenOne;
    for (const TimelineTrack &timelineTrack : m_index->timelineTracks) {
        // Where there is no GPU work to make room for, the host's is what the user came to see.
        const bool isInTheWay = m_index->trace->ranks[timelineTrack.rank].activities.size() > 0 &&
                                timelineTrack.kind != SliceKind::Kernel &&
                                timelineTrack.lanes.size() > deepestOpenTrack;
        const bool folded = timelineTrack.type == TimelineTrack::Type::Strip
                                ? timelineTrack.rank != RankId{} || !opensFirstRank
                                : timelineTrack.kind == SliceKind::Python || isInTheWay;
        m_states.add({.folded = folded, .hidden = timelineTrack.isHiddenByDefault});
    }
}

bool TimelineLayout::canFold(TimelineTrackId timelineTrack) const
{
    return m_index->timelineTracks[timelineTrack].type == TimelineTrack::Type::Strip ||
           m_index->timelineTracks[timelineTrack].lanes.size() > 1;
}

void TimelineLayout::foldRanks(bool folded)
{
    for (const TimelineTrackId id : m_states.ids()) {
        if (m_index->timelineTracks[id].type == TimelineTrack::Type::Strip)
            m_states[id].folded = folded;
    }
}

void TimelineLayout::showAll()
{
    for (TimelineTrackState &state : m_states)
        state.hidden = false;
}

TimelineTrackId TimelineLayout::getStrip(TimelineTrackId timelineTrack) const
{
    const auto &timelineTracks = m_index->timelineTracks;
    return static_cast<TimelineTrackId>(
        std::ranges::lower_bound(timelineTracks, timelineTracks[timelineTrack].rank, {}, &TimelineTrack::rank) -
        timelineTracks.begin());
}

void TimelineLayout::uncover(TimelineTrackId timelineTrack, std::size_t lane)
{
    m_states[timelineTrack].hidden = false;
    m_states[timelineTrack].folded = m_states[timelineTrack].folded && lane == 0;
    if (!m_states[timelineTrack].pinned)
        m_states[getStrip(timelineTrack)] = {.pinned = m_states[getStrip(timelineTrack)].pinned};
}

bool TimelineLayout::isShown(TimelineTrackId timelineTrack, TimelineTrackId strip) const
{
    const auto matches = [this](TimelineTrackId id) {
        return toQt(m_index->timelineTracks[id].title).contains(m_filter, Qt::CaseInsensitive);
    };
    if (m_states[timelineTrack].hidden || m_states[strip].hidden)
        return false;
    const bool isOpen = timelineTrack == strip || !m_states[strip].folded;
    return m_filter.isEmpty() ? isOpen : matches(timelineTrack) || (isOpen && matches(strip));
}

void TimelineLayout::arrange(int viewHeight, int textHeight)
{
    constexpr int gap = 3;
    constexpr int thinnestStrip = 3;
    const int fullStrip = textHeight + 5;
    const auto slotFor = [&](TimelineTrackId id, int stripHeight) {
        const TimelineTrack &timelineTrack = m_index->timelineTracks[id];
        const TimelineTrackState &state = m_states[id];
        Slot slot{.timelineTrack = id, .pinned = state.pinned};
        if (timelineTrack.type == TimelineTrack::Type::Strip) {
            slot.laneCount = 1;
            slot.height = slot.laneHeight = stripHeight;
        } else if (timelineTrack.type == TimelineTrack::Type::Series) {
            slot.height = 2 * textHeight + gap;
        } else if (timelineTrack.type == TimelineTrack::Type::Layers) {
            slot.height = textHeight + 1 + gap;
        } else {
            slot.laneHeight = textHeight + (timelineTrack.kind == SliceKind::Kernel ? 6 : 1);
            slot.laneCount = state.folded ? 1 : static_cast<int>(timelineTrack.lanes.size());
            slot.height = slot.laneCount * slot.laneHeight + gap;
        }
        return slot;
    };

    m_pinned.clear();
    m_scrolling.clear();
    m_scrollTop = rulerHeight;
    const auto ranks = static_cast<int>(m_index->trace->ranks.size());
    const int stripHeight = std::clamp((viewHeight - rulerHeight) / ranks, thinnestStrip, fullStrip);
    const auto append = [this](Slot slot) {
        slot.top = scrollHeight();
        slot.pinned = false;
        m_scrolling.push_back(slot);
    };
    // All strips stand together at the top, so that ranks can be compared whichever of them are open below.
    for (const TimelineTrackId id : m_states.ids()) {
        if (m_states[id].pinned) {
            Slot &slot = m_pinned.emplace_back(slotFor(id, fullStrip));
            slot.top = std::exchange(m_scrollTop, m_scrollTop + slot.height);
        } else if (m_index->timelineTracks[id].type == TimelineTrack::Type::Strip && isShown(id, id) &&
                   (ranks > 1 || m_states[id].folded)) {
            append(slotFor(id, stripHeight));
        }
    }
    TimelineTrackId strip{};
    std::optional<TimelineTrackId> headed;
    for (const TimelineTrackId id : m_states.ids()) {
        if (m_index->timelineTracks[id].type == TimelineTrack::Type::Strip) {
            strip = id;
        } else if (!m_states[id].pinned && isShown(id, strip)) {
            if (std::exchange(headed, strip) != strip)
                append({.timelineTrack = strip, .height = fullStrip, .laneHeight = fullStrip});
            append(slotFor(id, stripHeight));
        }
    }
    m_scrollTop = std::min(m_scrollTop, std::max(viewHeight * 2 / 3, rulerHeight));
}

std::vector<TimelineLayout::Slot> TimelineLayout::slotsIn(int top, int bottom, int scroll) const
{
    std::vector<Slot> found;
    const int shift = m_scrollTop - scroll;
    auto slot = std::ranges::upper_bound(m_scrolling, std::max(top, m_scrollTop) - shift, {},
                                         [](const Slot &s) { return s.top + s.height; });
    for (; bottom > m_scrollTop && slot != m_scrolling.end() && slot->top + shift < bottom; ++slot)
        found.emplace_back(*slot).top += shift;
    for (Slot pinned : m_pinned) {
        pinned.height = std::min(pinned.height, m_scrollTop - pinned.top);
        if (pinned.height > 0 && pinned.top < bottom && pinned.top + pinned.height > top)
            found.push_back(pinned);
    }
    return found;
}

std::optional<int> TimelineLayout::scrollToHeading(TimelineTrackId strip) const
{
    const auto found = std::ranges::find_if(
        m_scrolling, [&](const Slot &slot) { return slot.timelineTrack == strip && slot.laneCount == 0; });
    return found == m_scrolling.end() ? std::nullopt : std::optional(found->top);
}

std::optional<TimelineLayout::Slot> TimelineLayout::findSlot(TimelineTrackId timelineTrack, int scroll) const
{
    if (const auto pinned = std::ranges::find(m_pinned, timelineTrack, &Slot::timelineTrack); pinned != m_pinned.end())
        return *pinned;
    const auto found = std::ranges::find(m_scrolling, timelineTrack, &Slot::timelineTrack);
    if (found == m_scrolling.end())
        return std::nullopt;
    Slot slot = *found;
    slot.top += m_scrollTop - scroll;
    return slot;
}

} // namespace warptally
