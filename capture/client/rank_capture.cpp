#include "capture/client/rank_capture.h"

#include <absl/container/flat_hash_map.h>

#include <format>

namespace warptally::capture {
namespace {

using Effect = wire::Call::Effect;

bool liesBefore(const Batch &batch, Ns time)
{
    const auto startsBefore = [time](const auto &record) { return record.start < time; };
    const auto endsBefore = [time](const HostRange &range) { return range.span.end < time; };
    return std::ranges::all_of(batch.calls, startsBefore) && std::ranges::all_of(batch.activities, startsBefore) &&
           std::ranges::all_of(batch.ranges, endsBefore) && std::ranges::all_of(batch.marks, endsBefore);
}

class Selector
{
public:
    explicit Selector(const RankCapture &window) : m_window(window) {}

    WindowEvents select() &&
    {
        for (const auto &batch : m_window.batches) {
            for (const wire::Call &call : batch->calls)
                addCall(call);
        }
        for (const auto &batch : m_window.batches) {
            for (const wire::Activity &activity : batch->activities)
                addActivity(activity);
            for (const HostRange &range : batch->ranges)
                addRange(range);
            std::ranges::copy_if(batch->marks, std::back_inserter(m_events.marks),
                                 [&](const HostRange &mark) { return m_window.span.contains(mark.span.start); });
            m_events.unfinished += std::ranges::count_if(batch->unfinished, [&](std::uint32_t correlation) {
                const auto launch = m_launches.find(correlation);
                return launch != m_launches.end() && launch->second.isInWindow;
            });
        }
        for (const HostRange &range : m_window.openRanges)
            addRange(range);
        return std::move(m_events);
    }

private:
    struct Launch {
        bool isInWindow = false;
        bool isOfGraph = false;
    };

    void addCall(const wire::Call &call)
    {
        // A runtime call and the driver calls inside it share an id.
        Launch &launch = m_launches[call.correlation];
        launch.isOfGraph |= call.effect == Effect::LaunchesGraph;
        if (m_window.span.contains(call.start)) {
            launch.isInWindow = true;
            m_events.calls.push_back(call);
        }
    }

    void addActivity(wire::Activity activity)
    {
        const auto launch = m_launches.find(activity.correlation);
        const bool hasLaunch = launch != m_launches.end();
        // Some releases of CUPTI give replays wrong ids from the second window on.
        const bool isMislinked = hasLaunch && activity.graphNode != wire::NodeId::None && !launch->second.isOfGraph;
        if (hasLaunch && !isMislinked) {
            if (launch->second.isInWindow)
                m_events.activities.push_back(activity);
            return;
        }
        const auto [firstForgotten, lastForgotten] = m_window.forgottenCalls;
        const bool isFromBefore =
            !hasLaunch && firstForgotten <= activity.correlation && activity.correlation <= lastForgotten;
        if (isFromBefore || !m_window.span.contains(activity.start))
            return;
        if (isMislinked) {
            activity.correlation = 0;
            ++m_events.unlinked;
        }
        m_events.activities.push_back(activity);
    }

    void addRange(HostRange range)
    {
        const TimeRange window = m_window.span;
        if (!window.contains(range.span.start) && (range.span.start >= window.start || range.span.end <= window.start))
            return;
        range.isClipped = range.span.start < window.start || range.span.end > window.end;
        range.span = range.span.clippedTo(window);
        m_events.ranges.push_back(range);
    }

    const RankCapture &m_window;
    absl::flat_hash_map<std::uint32_t, Launch> m_launches;
    WindowEvents m_events;
};

} // namespace

void RankCapture::discardBefore(Ns time)
{
    std::erase_if(batches, [&](const auto &batch) {
        if (!liesBefore(*batch, time))
            return false;
        auto &[first, last] = forgottenCalls;
        for (const wire::Call &call : batch->calls) {
            first = std::min(first, call.correlation);
            last = std::max(last, call.correlation);
        }
        return true;
    });
}

bool WindowEvents::hasGpuWork() const
{
    return !activities.empty() ||
           std::ranges::any_of(calls, [](const wire::Call &call) { return call.effect != Effect::None; });
}

WindowEvents selectEvents(const RankCapture &window)
{
    return window.span.isEmpty() ? WindowEvents() : Selector(window).select();
}

std::string_view getCategory(const wire::Activity &activity)
{
    using Type = wire::Activity::Type;
    return activity.type == Type::Kernel ? "kernel" : activity.type == Type::Copy ? "gpu_memcpy" : "gpu_memset";
}

std::string_view getCategory(const wire::Call &call)
{
    return call.api == wire::Call::Api::Driver ? "cuda_driver" : "cuda_runtime";
}

std::string_view getCategory(const HostRange &range)
{
    return range.label.isOperator ? "cpu_op" : "user_annotation";
}

std::vector<std::string> collectWarnings(const RankCapture &window, const WindowEvents &events)
{
    constexpr std::uint32_t newestTestedCupti = 130001;
    std::vector<std::string> warnings;
    const auto count = [&](std::uint64_t number, std::string_view what) {
        if (number > 0)
            warnings.push_back(std::format("{}: {}", what, number));
    };
    if (window.ending == RankCapture::Ending::MemoryCap) {
        warnings.push_back(std::format("the window ended after {}, at the memory cap of {} MiB",
                                       formatShortTime(window.span.length()), window.process.memoryCapBytes >> 20));
    }
    count(window.losses.droppedRecords, "records that CUPTI dropped");
    count(window.losses.damagedBuffers, "buffers that CUPTI left unreadable before their end");
    count(window.losses.unreturnedBuffers, "buffers that CUPTI never returned (is another profiler running?)");
    count(window.losses.droppedRanges, "NVTX events that the agent had no room for");
    count(events.unfinished, "activities left out because they were still queued or running when tracing ended");
    count(events.unlinked, "replayed activities that CUPTI tied to the wrong launch, and that now have none");
    count(std::ranges::count_if(window.graphNodes, [](const wire::GraphNode &node) { return node.mayBeStale != 0; }),
          "graph nodes whose names may be out of date, because their graph was updated after its capture");
    count(window.implausibleTimes, "records with impossible times");
    if (const std::string &reason = window.process.noStacksReason;
        !reason.empty() && reason != wire::noInterpreter && reason != wire::stacksDisabled)
        warnings.push_back("there are no Python stacks: " + reason);
    if (window.process.cuptiVersion > newestTestedCupti) {
        warnings.push_back(
            std::format("CUPTI {} is newer than any that Warptally has been tested with", window.process.cuptiVersion));
    }
    return warnings;
}

} // namespace warptally::capture
