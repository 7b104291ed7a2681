#pragma once

#include "model/base/time.h"

#include <span>

// Pairs two ranks' communication kernels. Their clocks may differ, either may have begun recording first, and either
// may have lost records; but the kernels of one collective end together.
namespace warptally {

struct TimedCall {
    TimeRange span;
    /// The operation, and its size or 0. Calls can be the same collective if what both state is equal.
    std::uint8_t operation = 0;
    std::int64_t bytes = 0;
    /// The group's own count of its calls, or negative.
    std::int64_t sequence = -1;
    bool waitsForAll = true;
};

struct Pairing {
    /// Indices in the first list and in the other, both rising.
    std::vector<std::pair<std::uint32_t, std::uint32_t>> pairs;
    /// How far the other rank's clock is ahead.
    Ns offset = 0;
};

struct PairingHints {
    /// The offset that other calls have shown, else 0.
    Ns expectedOffset = 0;
    /// The trace says that both lists are of one process group, so that less evidence will do.
    bool sameGroup = false;
    /// How far the offset may lie from the expected one.
    Ns maxDeviation = maxTimestamp;
};

/// Both lists are in order of start. Nothing, unless the evidence shows that they are the same calls.
std::optional<Pairing> pairCalls(std::span<const TimedCall> left, std::span<const TimedCall> right, PairingHints hints);

/// Whether each kernel began before the other ended, give or take the clocks' error.
bool didRunTogether(TimeRange a, TimeRange b);

} // namespace warptally
