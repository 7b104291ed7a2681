#pragma once

#include "model/analysis/collectives.h"
#include "model/analysis/gaps.h"
#include "model/analysis/host_call_sites.h"

namespace warptally {

enum class IdleCause : std::uint8_t {
    /// The next activity had not been launched yet.
    HostLate,
    /// The same, but because the host was blocked in a sync or a copy, or had just come out of one.
    BlockingCall,
    /// It had been launched, and waited for another stream.
    StreamWait,
    /// It had been launched, and took the usual few microseconds to start.
    LaunchGap,
    /// Its launch was not recorded, it started far later than its launch explains, or the GPU had no work before or
    /// after.
    Unknown,
};
inline constexpr std::array idleCauses{IdleCause::HostLate, IdleCause::BlockingCall, IdleCause::StreamWait,
                                       IdleCause::LaunchGap, IdleCause::Unknown};
using IdleByCause = std::array<Ns, idleCauses.size()>;

/// "host_late", for keys.
std::string_view getCauseKey(IdleCause cause);
/// "host late", for people.
std::string_view getCauseName(IdleCause cause);

struct ExplainedGap {
    RankId rank{};
    Gap gap;
    /// The cause of most of it.
    IdleCause cause{};
    IdleByCause byCause{};
    /// Where the host was until it launched the next activity.
    HostCallSiteName site;
};

/// The idle time that is attributed to one host call site.
struct IdleAttribution {
    IdleCause cause{};
    HostCallSiteName site;
    Total total;
    /// The gap of which most was charged to it, and how much.
    RankId rank{};
    TimeRange longest = TimeRange::empty();
    Ns longestTime = 0;

    [[nodiscard]] std::string formatSite() const;
    /// With the cause.
    [[nodiscard]] std::string text() const;
};

/// Where one rank's wall time went. All but `wall` is taken for each GPU and then added, so that compute, exposed
/// communication, exposed copies and idle add up to `wall * gpus`.
struct TimeSplit {
    TimeRange extent = TimeRange::empty();
    int gpus = 0;
    Ns wall = 0;
    Ns busy = 0;
    Ns idle = 0;
    Ns compute = 0;
    Ns communication = 0;
    Ns exposedCommunication = 0;
    /// The part of exposed communication that was spent waiting for another rank.
    Ns exposedWait = 0;
    Ns exposedCopies = 0;
    IdleByCause idleByCause{};
    /// Both longest first.
    std::vector<ExplainedGap> longestGaps;
    std::vector<IdleAttribution> attributions;
};

struct TimePart {
    /// Also names its colour.
    std::string_view name;
    Ns time = 0;
};

/// Parts that do not overlap, and add up to `wall * gpus`.
std::vector<TimePart> getParts(const TimeSplit &split);

inline constexpr std::size_t maxGapsListed = 50;

/// The intervals that a rank's wall time consists of: the set's steps; or else from the set's first activity to its
/// last, without the time between captures, between time windows, or between marker windows that have other work
/// between them.
std::vector<TimeRange> getWallParts(const Rank &rank, const WindowSet &set, const RankWindows &windows);

/// `parts` are in order, and apart.
TimeSplit splitTime(const ActivityTable &activityTable, const Collectives &collectives, RankId rank,
                    const std::vector<TimeRange> &parts);

IdVector<RankId, TimeSplit> splitTime(const ActivityTable &activityTable, const Collectives &collectives,
                                      const WindowSet &set, const Progress &progress);

/// Several ranks' figures added, and their gaps and attributions in one list each.
TimeSplit addUp(std::span<const TimeSplit> ranks);

} // namespace warptally
