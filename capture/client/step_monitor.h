#pragma once

#include "capture/client/rank_capture.h"

#include <deque>

namespace warptally::capture {

/// Follows the step times of a running job, through the same detection as a trace gets.
class StepMonitor
{
public:
    static constexpr std::size_t historyLength = 120;

    struct Step {
        /// From its first GPU work to that of the next step.
        TimeRange span;
        /// Of the steps before it on its rank; 0 while those are too few.
        Ns runningMedian = 0;
    };

    /// Returns the steps of all ranks that have ended since the last call. Each window's span must be settled.
    std::vector<Step> update(std::vector<RankCapture> windows);
    /// Of the lowest rank, oldest first.
    [[nodiscard]] std::deque<Step> getHistory() const;

private:
    std::map<int, std::deque<Step>> m_historyByRank;
};

} // namespace warptally::capture
