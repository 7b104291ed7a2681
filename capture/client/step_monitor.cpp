#include "capture/client/step_monitor.h"

#include "capture/client/live_trace.h"
#include "model/steps/steady.h"

#include <numeric>
#include <ranges>

namespace warptally::capture {
namespace {

Ns computeRunningMedian(const std::deque<StepMonitor::Step> &history)
{
    constexpr std::size_t minStepCount = 8;
    if (history.size() < minStepCount)
        return 0;
    std::vector<Ns> lengths(std::from_range,
                            history | std::views::transform([](const auto &step) { return step.span.length(); }));
    const auto middle = lengths.begin() + std::ssize(lengths) / 2;
    std::ranges::nth_element(lengths, middle);
    return *middle;
}

} // namespace

std::vector<StepMonitor::Step> StepMonitor::update(std::vector<RankCapture> windows)
{
    // Enough earlier steps to find their period in, and few enough records to do so twice a second.
    constexpr int contextStepCount = 12;
    constexpr std::size_t maxRecordsPerRank = 250'000;
    for (RankCapture &window : windows) {
        if (const std::deque<Step> &history = m_historyByRank[window.rank]; std::ssize(history) >= contextStepCount) {
            window.span.start = std::max(window.span.start, history.end()[-contextStepCount].span.start);
            window.discardBefore(window.span.start);
        }
    }
    keepLatest(windows, maxRecordsPerRank * windows.size());
    const std::optional<Trace> trace = buildLiveTrace(windows, Progress());
    const std::shared_ptr<const WindowSet> steps = trace ? detectSteps(*trace).all : nullptr;
    if (!steps)
        return {};

    std::vector<Step> newSteps;
    for (const auto &[rank, rankWindows] : std::views::zip(trace->ranks, steps->ranks)) {
        std::deque<Step> &history = m_historyByRank[rank.number];
        std::vector<Ns> starts;
        for (const TimeRange span : rankWindows.spans) {
            if (!span.isEmpty())
                starts.push_back(span.start);
        }
        // The first may have begun before the window.
        for (const auto &[start, end] : starts | std::views::drop(1) | std::views::pairwise) {
            if (end <= start || (!history.empty() && std::midpoint(start, end) < history.back().span.end))
                continue;
            history.push_back(newSteps.emplace_back(TimeRange{start, end}, computeRunningMedian(history)));
            if (history.size() > historyLength)
                history.pop_front();
        }
    }
    return newSteps;
}

std::deque<StepMonitor::Step> StepMonitor::getHistory() const
{
    for (const std::deque<Step> &history : m_historyByRank | std::views::values) {
        if (!history.empty())
            return history;
    }
    return {};
}

} // namespace warptally::capture
