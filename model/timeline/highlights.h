#pragma once

#include "model/table/pivot.h"
#include "model/timeline/timeline_index.h"

namespace warptally {

/// The slices that a search or a unit highlights, lane by lane, so that they draw as fast as the rest.
struct HighlightSet {
    std::shared_ptr<const TimelineIndex> index;
    /// Parallel to each track's lanes; empty for a track with no mark.
    IdVector<TimelineTrackId, std::vector<Lane>> lanes;
    std::int64_t count = 0;
    /// Host slices were not candidates, so they are not dimmed.
    bool onlyOnGpu = false;

    struct Step {
        EventRef event;
        /// From 1, in order of start.
        std::int64_t number;
    };
    /// The mark after or before `from`, wrapping round; with no `from`, the first at or after `time`.
    [[nodiscard]] std::optional<Step> step(std::optional<EventRef> from, Ns time, bool forwards) const;
};

/// Highlights the given activities of each rank.
HighlightSet highlightActivities(std::shared_ptr<const TimelineIndex> index,
                                 const IdVector<RankId, std::vector<Row>> &activities);

/// Highlights the flagged activities and the given host slices.
HighlightSet highlightSlices(std::shared_ptr<const TimelineIndex> index, const ActivityFlags &activities,
                             const IdVector<RankId, std::vector<SliceRef>> &hostSlices);

/// Highlights the slices whose name holds `text`, in any case, and the activities whose demangled name or unit does.
HighlightSet searchSlices(std::shared_ptr<const TimelineIndex> index, const ActivityTable &activityTable,
                          std::string_view text, const Progress &progress);

} // namespace warptally
