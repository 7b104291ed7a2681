#include "model/analysis/clocks.h"

#include <cmath>
#include <queue>
#include <utility>

namespace warptally {
namespace {

RankClock estimate(std::vector<ClockSample> samples)
{
    const auto getWeight = [](const ClockSample &sample) {
        const auto error = double(sample.transfer + 50 * microsecond);
        return 1 / (error * error);
    };
    std::ranges::sort(samples, {}, &ClockSample::apart);
    double remaining = 0;
    for (const ClockSample &sample : samples)
        remaining += getWeight(sample) / 2;
    auto middle = samples.begin();
    while (std::next(middle) != samples.end() && (remaining -= getWeight(*middle)) > 0)
        ++middle;

    const Ns offset = middle->apart;
    const auto distance = [&](const ClockSample &sample) { return std::abs(sample.apart - offset); };
    middle = samples.begin() + std::ssize(samples) / 2;
    std::ranges::nth_element(samples, middle, {}, distance);
    // Clocks are taken to agree unless the samples show otherwise.
    const double error = 1.5 * double(distance(*middle)) / std::sqrt(double(samples.size()));
    return {.offset = double(std::abs(offset)) > error ? offset : 0,
            .samples = std::ssize(samples),
            .spread = distance(*middle)};
}

} // namespace

Clocks estimateClocks(std::size_t rankCount, const ClockSamples &samples)
{
    IdVector<RankId, std::vector<std::pair<RankId, RankClock>>> links(rankCount);
    for (const auto &[ranks, between] : samples) {
        RankClock link = estimate(between);
        links[ranks.first].emplace_back(ranks.second, link);
        link.offset = -link.offset;
        links[ranks.second].emplace_back(ranks.first, link);
    }

    Clocks clocks(rankCount);
    IdVector<RankId, char> isAligned(rankCount);
    using Reach = std::pair<RankId, RankClock>;
    const auto isWeaker = [](const Reach &a, const Reach &b) { return a.second.samples < b.second.samples; };
    std::priority_queue<Reach, std::vector<Reach>, decltype(isWeaker)> reached(isWeaker);
    for (const RankId root : clocks.ids()) {
        for (reached.push({root, {.reference = root}}); !reached.empty();) {
            const auto [rank, clock] = reached.top();
            reached.pop();
            if (std::exchange(isAligned[rank], 1) != 0)
                continue;
            clocks[rank] = clock;
            for (const auto &[other, link] : links[rank])
                reached.push({other, {clock.offset + link.offset, root, link.samples, link.spread}});
        }
    }
    return clocks;
}

Ns measureClockSkew(const Clocks &clocks)
{
    TimeRange offsets = TimeRange::empty();
    for (const RankClock &clock : clocks)
        offsets.extendTo({clock.offset, clock.offset});
    return offsets.length();
}

} // namespace warptally
