#pragma once

#include "model/config/recipe.h"
#include "model/trace/trace.h"

namespace warptally {

/// A window's index in its set.
enum class WindowId : std::uint32_t { None = ~0U };

/// For each activity of each rank.
using ActivityFlags = IdVector<RankId, std::vector<bool>>;

/// What tells whether one rank's step can be compared with the others.
struct StepInfo {
    /// The span of its own activities, and of its marker.
    Ns gpuWall = 0;
    Ns hostWall = 0;
    bool hasSuccessor = false;
    bool isPartial = false;
};

/// The windows of a set as they fall in one rank.
struct RankWindows {
    /// For marker windows, the GPU span of what was launched inside the range; `TimeRange::nothing()` if nothing was.
    IdVector<WindowId, TimeRange> spans;
    /// Of marker windows: when their work was launched, and their first range.
    IdVector<WindowId, TimeRange> hostSpans;
    IdVector<WindowId, SliceRef> ranges;
    /// Empty unless the spec `isSteps`.
    IdVector<WindowId, StepInfo> steps;
    /// For each activity. Where windows overlap, the one that starts first has it, so that it counts once.
    std::vector<WindowId> windowByActivity;
    /// The marker's range after the last window, if there is one.
    TimeRange nextHostSpan = TimeRange::empty();
    /// How many ranges the marker matches, with those that `skip` and `take` leave out.
    std::size_t matches = 0;

    [[nodiscard]] bool hasActivities() const
    {
        return std::ranges::any_of(windowByActivity, [](WindowId window) { return window != WindowId::None; });
    }
};

/// A spec computed on a trace. Times are on the trace's clock.
struct WindowSet {
    WindowSpec spec;
    /// How the windows were chosen, in plain words.
    std::string how;
    /// Over all ranks, as drawn and reported.
    IdVector<WindowId, TimeRange> spans;
    IdVector<RankId, RankWindows> ranks;
    std::vector<std::string> warnings;
    /// The activities that the analysis's filters keep; null without filters. The others are in no window.
    std::shared_ptr<const ActivityFlags> selected;

    /// From the earliest start to the latest end.
    [[nodiscard]] TimeRange extent() const;
};

/// Takes the activities that are not `selected` out of their windows.
WindowSet applySelection(WindowSet set, std::shared_ptr<const ActivityFlags> selected);

} // namespace warptally
