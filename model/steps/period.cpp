#include "model/steps/period.h"

#include <algorithm>
#include <vector>

namespace warptally {
namespace {

/// For each index of `text`, how far the text from there matches the start of `text` (the Z function).
std::vector<std::uint32_t> prefixMatches(const std::vector<std::uint32_t> &text)
{
    std::vector<std::uint32_t> lengths(text.size());
    for (std::size_t index = 1, left = 0, right = 0; index < text.size(); ++index) {
        std::size_t length = index < right ? std::min<std::size_t>(right - index, lengths[index - left]) : 0;
        while (index + length < text.size() && text[length] == text[index + length])
            ++length;
        if (index + length > right) {
            left = index;
            right = index + length;
        }
        lengths[index] = static_cast<std::uint32_t>(length);
    }
    return lengths;
}

} // namespace

std::optional<Repetition> findRepetition(std::span<const std::uint32_t> sequence)
{
    constexpr std::size_t minRepeats = 3;
    const std::size_t size = sequence.size();
    const std::size_t middle = size / 2;

    // For each period, how far it holds forwards and backwards from the middle.
    const auto forwards = prefixMatches({sequence.begin() + std::ptrdiff_t(middle), sequence.end()});
    std::vector<std::uint32_t> reversed(sequence.rend() - std::ptrdiff_t(middle), sequence.rend());
    reversed.insert(reversed.end(), sequence.rbegin(), sequence.rend());
    const auto backwards = prefixMatches(reversed);

    std::optional<Repetition> best;
    for (std::size_t period = 1; period <= size / minRepeats; ++period) {
        const std::size_t before = std::min<std::size_t>(backwards[size - period], middle);
        const std::size_t length = before + period + forwards[period];
        if (length >= minRepeats * period && 2 * length >= size && (!best || length > best->length))
            best = {middle - before, length, period};
    }
    return best;
}

} // namespace warptally
