#pragma once

#include "model/base/progress.h"
#include "model/timeline/lane.h"
#include "model/timeline/layer_intervals.h"
#include "model/timeline/series.h"
#include "model/trace/trace.h"

namespace warptally {

/// A track of the timeline. Ids are in the order of display.
enum class TimelineTrackId : std::uint32_t {};

/// A rank's summary strip, one of its tracks, one of its series, or its layers.
struct TimelineTrack {
    enum class Type { Strip, Track, Series, Layers };

    Type type = Type::Strip;
    RankId rank{};
    std::string title;
    /// Lanes of kind `Kernel` hold rows of the rank's activities; others hold rows of `track`.
    SliceKind kind = SliceKind::Kernel;
    TrackId track{};
    std::vector<Lane> lanes;
    Series series{std::string()};
    /// Hidden at first: the profiler's own bookkeeping, and allocations, which the memory series shows.
    bool isHiddenByDefault = false;
    LayerIntervals layers;

    [[nodiscard]] bool hasLanes() const { return type == Type::Strip || type == Type::Track; }
};

struct TimelineIndex {
    std::shared_ptr<const Trace> trace;
    IdVector<TimelineTrackId, TimelineTrack> timelineTracks;

    [[nodiscard]] EventRef getEvent(const TimelineTrack &timelineTrack, Row row) const;
    [[nodiscard]] TimeRange getSliceSpan(EventRef event) const { return trace->ranks[event.rank].span(event.slice); }

    struct SliceLocation {
        TimelineTrackId timelineTrack;
        std::size_t lane;
        /// In the lane's rows.
        std::size_t location;
    };
    /// Where a slice is drawn; nothing for a counter's sample.
    [[nodiscard]] std::optional<SliceLocation> locate(EventRef event) const;
    /// The next or previous slice on the same lane.
    [[nodiscard]] std::optional<EventRef> neighbour(EventRef event, bool forwards) const;
};

TimelineIndex buildTimelineIndex(std::shared_ptr<const Trace> trace, const Progress &progress);

/// Adds a track above the streams of each rank that has layers.
void addLayerTracks(TimelineIndex &index, const ActivityTable &activityTable);

} // namespace warptally
