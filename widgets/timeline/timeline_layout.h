#pragma once

#include "model/timeline/timeline_index.h"

#include <QString>

namespace warptally {

/// Which tracks are shown, and where: what the user has folded, pinned, hidden and filtered.
class TimelineLayout
{
public:
    struct TimelineTrackState {
        /// A folded rank is its strip alone; a folded track is its first lane.
        bool folded = false;
        bool pinned = false;
        bool hidden = false;
    };

    struct Slot {
        TimelineTrackId timelineTrack{};
        int top = 0;
        int height = 0;
        int laneHeight = 0;
        /// 0 for a series or layers, and for the heading of an open rank.
        int laneCount = 0;
        bool pinned = false;
    };

    static constexpr int rulerHeight = 24;

    void reset(std::shared_ptr<const TimelineIndex> index);
    /// Folded ranks shrink, down to a few pixels, so that all of them fit in `viewHeight`.
    void arrange(int viewHeight, int textHeight);

    [[nodiscard]] const TimelineIndex &index() const { return *m_index; }
    [[nodiscard]] TimelineTrackState &state(TimelineTrackId timelineTrack) { return m_states[timelineTrack]; }
    [[nodiscard]] const TimelineTrackState &state(TimelineTrackId timelineTrack) const
    {
        return m_states[timelineTrack];
    }
    [[nodiscard]] bool canFold(TimelineTrackId timelineTrack) const;
    void foldRanks(bool folded);
    void showAll();
    /// Shows only the tracks whose title, or whose rank's, holds `text`.
    void setFilter(const QString &text) { m_filter = text.trimmed(); }
    /// Unfolds and shows what it takes for a lane to be drawn.
    void uncover(TimelineTrackId timelineTrack, std::size_t lane);

    /// Where the scrolling part begins.
    [[nodiscard]] int scrollTop() const { return m_scrollTop; }
    [[nodiscard]] int scrollHeight() const
    {
        return m_scrolling.empty() ? 0 : m_scrolling.back().top + m_scrolling.back().height;
    }
    /// The slots that meet the rows from `top` to `bottom` of the view, in its coordinates; the pinned ones last.
    [[nodiscard]] std::vector<Slot> slotsIn(int top, int bottom, int scroll) const;
    [[nodiscard]] std::optional<Slot> findSlot(TimelineTrackId timelineTrack, int scroll) const;
    /// The scroll position that puts an open rank's heading at the top.
    [[nodiscard]] std::optional<int> scrollToHeading(TimelineTrackId strip) const;
    [[nodiscard]] TimelineTrackId getStrip(TimelineTrackId timelineTrack) const;

private:
    [[nodiscard]] bool isShown(TimelineTrackId timelineTrack, TimelineTrackId strip) const;

    std::shared_ptr<const TimelineIndex> m_index;
    IdVector<TimelineTrackId, TimelineTrackState> m_states;
    QString m_filter;
    std::vector<Slot> m_pinned;
    std::vector<Slot> m_scrolling;
    int m_scrollTop = rulerHeight;
};

} // namespace warptally
