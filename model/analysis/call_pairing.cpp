#include "model/analysis/call_pairing.h"

#include <array>
#include <cmath>
#include <utility>

namespace warptally {
namespace {

using Calls = std::span<const TimedCall>;

constexpr Ns clockError = 20 * microsecond;
/// Ends that differ by this much count half as much as equal ones.
constexpr double closeEnds = 5 * microsecond;

bool isAlike(const TimedCall &a, const TimedCall &b)
{
    return a.operation == b.operation && (a.bytes == b.bytes || a.bytes == 0 || b.bytes == 0);
}

Ns getShorter(const TimedCall &a, const TimedCall &b)
{
    return std::min(a.span.length(), b.span.length());
}

Ns computeEndDifference(const TimedCall &left, const TimedCall &right, Ns offset)
{
    return right.span.end - offset - left.span.end;
}

bool endTogether(const TimedCall &left, const TimedCall &right, Ns offset)
{
    return isAlike(left, right) &&
           std::abs(computeEndDifference(left, right, offset)) <= clockError + getShorter(left, right) / 4;
}

double computeCloseness(Ns apart)
{
    return 1 / (1 + std::abs(double(apart)) / closeEnds);
}

/// The pairs that one guess at the offset yields.
struct Attempt {
    Pairing pairing;
    /// The offset at each pair, since clocks drift.
    std::vector<Ns> offsets;
    double score = 0;
    /// Pairs whose ends agree as those of one collective do, and not merely those of two groups in step.
    std::size_t tight = 0;
};

Attempt pairAtOffset(Calls left, Calls right, Ns offset)
{
    constexpr Ns driftDamping = 8;
    Attempt attempt{{.offset = offset}};
    for (std::uint32_t i = 0, j = 0; i < left.size() && j < right.size();) {
        const Ns apart = computeEndDifference(left[i], right[j], offset);
        const auto isNearer = [&](std::uint32_t a, std::uint32_t b) {
            return a < left.size() && b < right.size() && endTogether(left[a], right[b], offset) &&
                   2 * std::abs(computeEndDifference(left[a], right[b], offset)) < std::abs(apart);
        };
        // Short calls in a row can all lie within the tolerance of each other.
        const bool skips = (apart > 0 ? isNearer(i + 1, j) : isNearer(i, j + 1)) && left.size() - i != right.size() - j;
        if (skips || !endTogether(left[i], right[j], offset)) {
            ++(apart > 0 ? i : j);
            continue;
        }
        attempt.score += computeCloseness(apart);
        attempt.tight += std::abs(apart) <= Ns(closeEnds) + getShorter(left[i], right[j]) / 20;
        attempt.offsets.push_back(offset);
        attempt.pairing.pairs.emplace_back(i++, j++);
        offset += apart / driftDamping;
    }
    return attempt;
}

/// How well the calls from here on keep time with each other, and the middle offset among them.
std::pair<double, Ns> scoreOffset(Calls left, Calls right)
{
    constexpr std::size_t length = 12;
    std::array<Ns, length> offsets{};
    std::size_t count = 0;
    double score = 0;
    const Ns offset = right.front().span.end - left.front().span.end;
    for (std::size_t index = 0, misses = 0; index < std::min({length, left.size(), right.size()}) && misses < 2;
         ++index) {
        if (!endTogether(left[index], right[index], offset)) {
            ++misses;
            continue;
        }
        offsets[count++] = right[index].span.end - left[index].span.end;
        score += computeCloseness(offsets[count - 1] - offset);
    }
    std::nth_element(offsets.begin(), offsets.begin() + count / 2, offsets.begin() + count);
    return {score, count == 0 ? offset : offsets[count / 2]};
}

/// The offset that makes one of our calls, and those after it, fit best anywhere among theirs.
Ns findBestFit(Calls left, Calls right, Ns expected)
{
    std::pair<double, Ns> best{0, expected};
    for (std::size_t index = 0; index < right.size(); ++index) {
        const auto [score, offset] = scoreOffset(left, right.subspan(index));
        if (score > best.first ||
            (score == best.first && std::abs(offset - expected) < std::abs(best.second - expected)))
            best = {score, offset};
    }
    return best.second;
}

Attempt findBestAttempt(Calls left, Calls right, Ns expected)
{
    // Clocks mostly agree, so another offset must do clearly better, unless it pairs every call.
    constexpr double clearlyBetter = 1.02;
    Attempt best = pairAtOffset(left, right, expected);
    const auto attempt = [&](Ns offset) {
        Attempt other = pairAtOffset(left, right, offset);
        const bool pairsAll = other.pairing.pairs.size() == std::max(left.size(), right.size());
        if (other.score >
            best.score * (pairsAll && best.pairing.pairs.size() < other.pairing.pairs.size() ? 1 : clearlyBetter))
            best = std::move(other);
    };
    attempt(scoreOffset(left, right).second);
    if (best.tight * 10 >= std::max(left.size(), right.size()) * 9)
        return best;
    attempt(right.back().span.end - left.back().span.end);
    attempt(findBestFit(left, right, expected));
    attempt(findBestFit(left.subspan(left.size() / 2), right, expected));
    attempt(-findBestFit(right, left, -expected));
    return best;
}

/// Between two pairs, calls that are alike in number and kind are the same calls, even if they end apart.
void pairRemainingCalls(Calls left, Calls right, Attempt &attempt)
{
    const auto found = std::exchange(attempt.pairing.pairs, {});
    std::uint32_t i = 0;
    std::uint32_t j = 0;
    for (std::size_t index = 0; index <= found.size(); ++index) {
        using Pair = std::pair<std::uint32_t, std::uint32_t>;
        const Pair next = index < found.size() ? found[index] : Pair(left.size(), right.size());
        const Ns offset = found.empty() ? attempt.pairing.offset : attempt.offsets[std::min(index, found.size() - 1)];
        const auto fits = [&](const TimedCall &a, const TimedCall &b) {
            return isAlike(a, b) && (!a.waitsForAll || didRunTogether(a.span, b.span.shifted(-offset)));
        };
        if (std::ranges::equal(left.subspan(i, next.first - i), right.subspan(j, next.second - j), fits)) {
            while (i < next.first)
                attempt.pairing.pairs.emplace_back(i++, j++);
        }
        if (index < found.size())
            attempt.pairing.pairs.push_back(next);
        i = next.first + 1;
        j = next.second + 1;
    }
}

std::optional<Pairing> pairBySequence(Calls left, Calls right)
{
    Pairing pairing;
    for (std::uint32_t i = 0, j = 0; i < left.size() && j < right.size();) {
        if (left[i].sequence != right[j].sequence) {
            ++(left[i].sequence < right[j].sequence ? i : j);
            continue;
        }
        if (isAlike(left[i], right[j])) {
            pairing.offset = left[i].waitsForAll ? right[j].span.end - left[i].span.end : pairing.offset;
            pairing.pairs.emplace_back(i, j);
        }
        ++i, ++j;
    }
    return pairing.pairs.empty() ? std::nullopt : std::optional(std::move(pairing));
}

bool isNumbered(Calls calls)
{
    return calls.front().sequence >= 0 &&
           std::ranges::adjacent_find(calls, std::greater_equal(), &TimedCall::sequence) == calls.end();
}

TimeRange getExtent(Calls calls)
{
    return {calls.front().span.start, calls.back().span.end + clockError};
}

std::size_t countEndingIn(Calls calls, TimeRange span)
{
    return std::ranges::count_if(calls, [&](const TimedCall &call) { return span.contains(call.span.end); });
}

/// Any one call fits any other at some offset, and repeating steps fit each other roughly. So the further an offset is
/// from the expected, and the less the trace states, the more calls must bear it out.
bool isPairingConfirmed(Calls left, Calls right, const Attempt &attempt, PairingHints hints, bool sameCalls)
{
    const Ns offset = attempt.pairing.offset;
    const Ns surprise = std::abs(offset - hints.expectedOffset);
    const std::size_t minCount = surprise <= clockError ? 1 : surprise > second ? 8 : sameCalls ? 1 : 3;
    const std::size_t together = attempt.pairing.pairs.size();
    const std::size_t possible = std::max(countEndingIn(left, getExtent(right).shifted(-offset)),
                                          countEndingIn(right, getExtent(left).shifted(offset)));
    if (hints.sameGroup && surprise <= second)
        return together >= minCount && (4 * together >= possible || surprise <= clockError);
    return attempt.tight >= minCount && 4 * together >= 3 * possible && 2 * attempt.tight >= together;
}

} // namespace

bool didRunTogether(TimeRange a, TimeRange b)
{
    return a.start <= b.end + clockError && b.start <= a.end + clockError;
}

std::optional<Pairing> pairCalls(Calls left, Calls right, PairingHints hints)
{
    if (hints.sameGroup && isNumbered(left) && isNumbered(right))
        return pairBySequence(left, right);

    const bool sameCalls = hints.sameGroup && std::ranges::equal(left, right, isAlike);
    const TimeRange ourTime = getExtent(left);
    Attempt attempt{{.offset = hints.expectedOffset}};
    // Calls that need not end together say little about clocks, but the same list at about the same time is the same.
    if (!sameCalls || std::ranges::any_of(left, &TimedCall::waitsForAll) ||
        !getExtent(right).shifted(-hints.expectedOffset).intersects({ourTime.start - second, ourTime.end + second})) {
        if (hints.maxDeviation > 0)
            attempt = findBestAttempt(left, right, hints.expectedOffset);
        if (std::abs(attempt.pairing.offset - hints.expectedOffset) > hints.maxDeviation ||
            !isPairingConfirmed(left, right, attempt, hints, sameCalls))
            attempt = pairAtOffset(left, right, hints.expectedOffset);
        if (!isPairingConfirmed(left, right, attempt, hints, sameCalls))
            return std::nullopt;
    }
    pairRemainingCalls(left, right, attempt);
    return std::move(attempt.pairing);
}

} // namespace warptally
