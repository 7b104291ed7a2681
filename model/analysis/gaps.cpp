#include "model/analysis/gaps.h"

namespace warptally {

std::vector<Ns> computeIdleBefore(const Rank &rank)
{
    std::vector<Ns> idle(rank.activities.size());
    forEachGap(rank, Gpus(rank), [&](const Gap &gap) { idle[gap.after] = gap.span.length(); });
    return idle;
}

std::optional<Ns> launchDelay(const Rank &rank, Row activity)
{
    const LaunchId launch = rank.activities.launch[activity];
    if (launch == LaunchId::None)
        return std::nullopt;
    return std::max<Ns>(rank.activities.start[activity] - rank.span(rank.launches[launch].call).end, 0);
}

} // namespace warptally
