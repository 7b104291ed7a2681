#pragma once

#include "model/table/gpu_time.h"

namespace warptally {

/// An idle GPU starts queued work within this time.
inline constexpr Ns maxLaunchGap = 25 * microsecond;

/// An interval in which one GPU ran nothing, between two of its activities.
struct Gap {
    TimeRange span;
    /// The activity whose end began the gap, and the one whose start ended it.
    Row before = 0;
    Row after = 0;
};

/// Calls `visit(Gap)` for every gap of the rank's GPUs, in order of end. The time between captures is no gap.
template <typename Visit>
void forEachGap(const Rank &rank, const Gpus &gpus, Visit &&visit)
{
    const Activities &activities = rank.activities;
    std::vector<std::optional<Gap>> open(gpus.devices.size());
    auto capture = rank.captures.begin();
    for (Row row = 0; row < activities.size(); ++row) {
        const TimeRange span = activities.span(row);
        while (span.start > capture->end && std::next(capture) != rank.captures.end()) {
            ++capture;
            std::ranges::fill(open, std::nullopt);
        }
        std::optional<Gap> &gap = open[gpus.ofTrack[activities.slice[row].track]];
        if (gap && gap->span.start < span.start)
            visit(Gap{{gap->span.start, span.start}, gap->before, row});
        if (!gap || gap->span.start <= span.end)
            gap = Gap{{span.end, span.end}, row};
    }
}

/// For each activity, how long its GPU had been idle when it started.
std::vector<Ns> computeIdleBefore(const Rank &rank);

/// From the end of the activity's launch to its own start, and never below 0. Nothing if it has no launch.
std::optional<Ns> launchDelay(const Rank &rank, Row activity);

} // namespace warptally
