#pragma once

#include "model/analysis/collectives.h"
#include "model/table/pivot.h"

namespace warptally {

enum class PathKind : std::uint8_t {
    Compute,
    Communication,
    Copy,
    /// From a launch, or from the end of the activity before, until the activity starts.
    LaunchGap,
    /// From the end of an activity until one on another stream that waited for it starts.
    StreamWait,
    /// From the end of an activity until the call that waited for it returns.
    Sync,
    Host,
    /// Nothing that was recorded explains it.
    Unknown,
};
inline constexpr std::size_t pathKindCount = indexOf(PathKind::Unknown) + 1;
using PathTimes = std::array<Ns, pathKindCount>;

/// "launch_gaps", for keys.
std::string_view getPathKindKey(PathKind kind);
/// "launch gaps", for people; also names its colour.
std::string_view getPathKindName(PathKind kind);

/// An interval of the path that stays on one stream or host thread.
struct PathSegment {
    WindowId window{};
    /// On aligned clocks.
    TimeRange span;
    RankId rank{};
    /// Nothing where the path is unknown.
    std::optional<ThreadId> thread;
    bool isOnGpu = false;
    PathTimes byKind{};
    /// The activities or outermost operators in it, and the one that has most of it.
    std::int64_t count = 0;
    std::optional<SliceRef> longest;
    Ns longestTime = 0;
};

/// The time on the path of one unit, operator, range or kind of gap.
struct PathShare {
    PathKind kind{};
    std::string name;
    Total total;
    /// Its longest occurrence: on aligned clocks, and as a slice if it is one.
    TimeRange longestSpan = TimeRange::empty();
    std::optional<EventRef> example;
};

/// The chain of work that each window's end had to wait for. It covers every window from end to end.
struct CriticalPath {
    struct Window {
        /// Over all ranks, on aligned clocks.
        TimeRange span = TimeRange::empty();
        Ns wall = 0;
        PathTimes byKind{};
    };

    IdVector<WindowId, Window> windows;
    /// By window, and then in order of time.
    std::vector<PathSegment> segments;
    /// Longest first. They too add up to the wall time.
    std::vector<PathShare> shares;
    /// What lies on the path, wholly or in part.
    std::shared_ptr<const ActivityFlags> activities;
    IdVector<RankId, std::vector<SliceRef>> hostSlices;
};

CriticalPath findCriticalPath(const ActivityTable &activityTable, const Collectives &collectives,
                              const WindowSet &windows, const Progress &progress);

} // namespace warptally
