#pragma once

#include "model/trace/trace.h"

namespace warptally {

/// What one collective says about two ranks' clocks.
struct ClockSample {
    /// How much later the other rank's kernel ended.
    Ns apart = 0;
    /// The shorter kernel's duration. The longer a transfer, the more its ends differ by themselves.
    Ns transfer = 0;
};
using ClockSamples = std::map<std::pair<RankId, RankId>, std::vector<ClockSample>>;

struct RankClock {
    /// What is subtracted from the rank's times to align it with `reference`.
    Ns offset = 0;
    /// The first rank that collectives tie it to, through other ranks if need be; else the rank itself.
    RankId reference{};
    /// The collectives behind the estimate, and the median distance of their ends from it.
    std::int64_t samples = 0;
    Ns spread = 0;
};
using Clocks = IdVector<RankId, RankClock>;

/// Ties the ranks together along the pairs with most samples, by the weighted median of each pair's samples.
Clocks estimateClocks(std::size_t rankCount, const ClockSamples &samples);

/// Smaller offsets are within the error of the estimate, or too small to see.
inline constexpr Ns noticeableClockOffset = 50 * microsecond;

/// The greatest difference between two ranks' clocks.
Ns measureClockSkew(const Clocks &clocks);

} // namespace warptally
