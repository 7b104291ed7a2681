#pragma once

#include "model/table/window_set.h"

namespace warptally {

/// What is kept of several ranks' marker windows.
struct MarkerSummary {
    /// Over those ranks.
    IdVector<WindowId, TimeRange> spans;
    IdVector<WindowId, TimeRange> hostSpans;
    /// By rank number.
    std::map<int, std::size_t> matches;

    MarkerSummary() = default;
    MarkerSummary(const Rank &rank, const RankWindows &windows);
    MarkerSummary &operator+=(const MarkerSummary &other);
};

RankWindows assignByStart(const Rank &rank, const WindowSpec &spec, Ns origin);
/// Fills `windowByActivity` and `spans` from `hostSpans`, for the activities that have a launch.
void assignByLaunch(const Rank &rank, RankWindows &windows);
void assignUnlaunchedByStart(const Rank &rank, RankWindows &windows);

/// One rank's share of a set, which may be nothing.
RankWindows resolveRankWindows(const Rank &rank, const WindowSpec &spec, Ns origin);

/// A set without its `ranks`. Throws as `resolveWindows` does.
WindowSet describeWindows(const Trace &trace, WindowSpec spec, const MarkerSummary &markers);

/// Throws UsageError if a marker leaves no window, or if all time windows miss the capture.
WindowSet resolveWindows(const Trace &trace, WindowSpec spec);

/// One time window that holds everything.
WindowSpec makeWholeCaptureSpec(const Trace &trace);

/// The rank's ranges that match, in order of start. Clipped ones count only if there are no others.
std::vector<SliceRef> findRanges(const Rank &rank, const Pattern &marker);

/// `spans` on the trace's clock, as a spec.
WindowSpec makeTimeWindows(const Trace &trace, std::string name, const std::vector<TimeRange> &spans);

} // namespace warptally
