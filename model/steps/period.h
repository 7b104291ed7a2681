#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace warptally {

/// An interval of a sequence in which every element equals the one `period` positions later.
struct Repetition {
    std::size_t first = 0;
    std::size_t length = 0;
    std::size_t period = 0;
};

/// The longest subsequence through the middle of `sequence` that repeats at least three times and covers at least half
/// of it, with its shortest period. Takes linear time.
std::optional<Repetition> findRepetition(std::span<const std::uint32_t> sequence);

} // namespace warptally
