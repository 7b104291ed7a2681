#include "model/steps/step_windows.h"

#include "model/steps/host_steps.h"

#include <ranges>

namespace warptally {
namespace {

/// When the GPU began each marker window, and then the marker's next occurrence; `maxTimestamp` for one with no work.
std::vector<Ns> findGpuStarts(const Rank &rank, const RankWindows &windows)
{
    const Activities &activities = rank.activities;
    const TrackId mainStream = rank.findBusiestStream();
    const std::size_t count = windows.spans.size();
    std::vector<Ns> starts(count + 1, maxTimestamp);
    std::vector<Ns> mainStreamStarts = starts;
    for (Row row = 0; row < activities.size(); ++row) {
        std::size_t window = indexOf(windows.windowByActivity[row]);
        if (activities.launch[row] == LaunchId::None ||
            (window >= count && !windows.nextHostSpan.contains(rank.getLaunchTime(row).value())))
            continue;
        window = std::min(window, count);
        starts[window] = std::min(starts[window], activities.start[row]);
        if (activities.slice[row].track == mainStream)
            mainStreamStarts[window] = std::min(mainStreamStarts[window], activities.start[row]);
    }
    // Work that runs ahead on another stream, such as a prefetch, says nothing of when the step before was over.
    bool overlaps = false;
    for (const WindowId window : windows.spans.ids())
        overlaps = overlaps || starts[indexOf(window) + 1] < windows.spans[window].end;
    for (std::size_t window = 0; overlaps && window <= count; ++window)
        starts[window] = mainStreamStarts[window] == maxTimestamp ? starts[window] : mainStreamStarts[window];
    return starts;
}

RankWindows findMarkedSteps(const Rank &rank, const Pattern &marker)
{
    // A process with no GPU work cannot tell which of its ranges make up one step.
    if (rank.activities.size() == 0)
        return {};
    const std::vector<HostStep> hostSteps = findHostSteps(rank, marker);
    RankWindows windows{.matches = hostSteps.size()};
    IdVector<WindowId, char> hasSuccessor;
    for (const HostStep &step : hostSteps) {
        windows.hostSpans.add(step.launchSpan);
        windows.ranges.add(step.range);
        hasSuccessor.add(char(step.hasSuccessor));
    }
    assignByLaunch(rank, windows);
    IdVector<WindowId, TimeRange> spans = windows.spans;
    extendToNextStart(rank, windows, spans, hasSuccessor);
    for (const auto &[step, workSpan, isContinued] : std::views::zip(hostSteps, windows.spans, hasSuccessor))
        windows.steps.add({workSpan.length(), step.markedSpan.length(), isContinued != 0, step.isPartial});
    windows.spans = std::move(spans);
    assignUnlaunchedByStart(rank, windows);
    return windows;
}

RankWindows findTimedSteps(const Rank &rank, const WindowSpec &spec, Ns origin)
{
    RankWindows windows = assignByStart(rank, spec, origin);
    if (spec.hasOpenEnd) {
        TimeRange work = TimeRange::empty();
        for (Row row = 0; row < rank.activities.size(); ++row) {
            if (windows.windowByActivity[row] != WindowId::None)
                work.extendTo(rank.activities.span(row));
        }
        windows.spans.front().start = std::max(windows.spans.front().start, work.start);
        windows.spans.back().end = work.end;
    }
    for (const TimeRange span : windows.spans) {
        const bool isInOneCapture = rank.findCapture(span.start) == rank.findCapture(span.end);
        windows.steps.add({.gpuWall = span.length(), .hasSuccessor = isInOneCapture});
    }
    if (spec.hasOpenEnd) {
        // Without the stall that follows each of the others, it would make them look like warm-up.
        windows.steps.back().gpuWall = windows.steps.end()[windows.steps.size() > 1 ? -2 : -1].gpuWall;
        windows.steps.back().hasSuccessor = false;
    }
    return windows;
}

template <typename List>
List sliceList(const List &list, std::size_t first, std::size_t count)
{
    first = std::min(first, list.size());
    const auto begin = list.begin() + std::ptrdiff_t(first);
    return List(begin, begin + std::ptrdiff_t(std::min(count, list.size() - first)));
}

} // namespace

void extendToNextStart(const Rank &rank, const RankWindows &windows, IdVector<WindowId, TimeRange> &spans,
                       IdVector<WindowId, char> &hasSuccessor)
{
    const std::vector<Ns> starts = findGpuStarts(rank, windows);
    Ns nextStart = starts.back();
    bool isContinued = true;
    for (std::size_t index = spans.size(); index-- > 0;) {
        const auto window = static_cast<WindowId>(index);
        isContinued = isContinued && hasSuccessor[window] != 0;
        if (spans[window].isEmpty())
            continue;
        const Ns start = std::min(starts[index], nextStart);
        isContinued = isContinued && nextStart != maxTimestamp && start < nextStart &&
                      rank.findCapture(start) == rank.findCapture(nextStart);
        spans[window] = {start, isContinued ? nextStart : std::min(spans[window].end, nextStart)};
        hasSuccessor[window] = char(std::exchange(isContinued, true));
        nextStart = start;
    }
}

RankWindows findStepWindows(const Rank &rank, const WindowSpec &spec, Ns origin)
{
    if (!spec.marker)
        return findTimedSteps(rank, spec, origin);
    RankWindows windows = findMarkedSteps(rank, *spec.marker);
    return spec.skip == 0 && !spec.take ? windows : sliceSteps(windows, spec.skip, spec.take.value_or(windows.matches));
}

RankWindows sliceSteps(const RankWindows &windows, std::size_t first, std::size_t count)
{
    RankWindows slice{.spans = sliceList(windows.spans, first, count),
                      .hostSpans = sliceList(windows.hostSpans, first, count),
                      .ranges = sliceList(windows.ranges, first, count),
                      .steps = sliceList(windows.steps, first, count),
                      .windowByActivity = windows.windowByActivity,
                      .matches = windows.matches};
    for (WindowId &window : slice.windowByActivity) {
        const std::size_t index = indexOf(window) - first;
        window = window != WindowId::None && index < count ? static_cast<WindowId>(index) : WindowId::None;
    }
    return slice;
}

WindowSet sliceSteps(const WindowSet &steps, std::size_t first, std::size_t count)
{
    WindowSet slice{.spec = steps.spec,
                    .how = steps.how,
                    .spans = sliceList(steps.spans, first, count),
                    .selected = steps.selected};
    for (const RankWindows &windows : steps.ranks)
        slice.ranks.add(sliceSteps(windows, first, count));
    if (slice.spec.marker) {
        slice.spec.skip += first;
        slice.spec.take = count;
    } else {
        slice.spec.spans = sliceList(steps.spec.spans, first, count);
        slice.spec.hasOpenEnd = steps.spec.hasOpenEnd && first + count >= steps.spans.size();
    }
    return slice;
}

} // namespace warptally
