#include "model/steps/windows.h"

#include "model/base/errors.h"
#include "model/base/text.h"
#include "model/steps/step_windows.h"
#include "model/trace/names.h"
#include "model/trace/parallel.h"

#include <format>
#include <ranges>

namespace warptally {
namespace {

/// Tells which window holds a time. Times that come in order are found without a search.
class WindowFinder
{
public:
    explicit WindowFinder(const IdVector<WindowId, TimeRange> &spans)
    {
        std::vector<Piece> windows;
        for (const WindowId id : spans.ids())
            windows.push_back({spans[id], id});
        std::ranges::stable_sort(windows, {}, [](const Piece &piece) { return piece.span.start; });
        for (Piece piece : windows) {
            piece.span.start = std::max(piece.span.start, m_pieces.empty() ? -maxTimestamp : m_pieces.back().span.end);
            if (piece.span.length() > 0)
                m_pieces.push_back(piece);
        }
    }

    WindowId find(Ns time)
    {
        if (!m_last.span.contains(time)) {
            const auto next =
                std::ranges::upper_bound(m_pieces, time, {}, [](const Piece &piece) { return piece.span.end; });
            if (next != m_pieces.end() && next->span.contains(time))
                m_last = *next;
            else
                m_last = {{time, next == m_pieces.end() ? maxTimestamp : next->span.start}, WindowId::None};
        }
        return m_last.window;
    }

private:
    struct Piece {
        TimeRange span;
        WindowId window = WindowId::None;
    };

    std::vector<Piece> m_pieces;
    Piece m_last;
};

RankWindows findMarkerWindows(const Rank &rank, const WindowSpec &spec)
{
    const std::vector<SliceRef> ranges = findRanges(rank, *spec.marker);
    RankWindows windows{.matches = ranges.size()};
    for (const SliceRef range :
         ranges | std::views::drop(spec.skip) | std::views::take(spec.take.value_or(ranges.size()))) {
        windows.ranges.add(range);
        windows.hostSpans.add(rank.span(range));
    }
    assignByLaunch(rank, windows);
    assignUnlaunchedByStart(rank, windows);
    if (const std::size_t next = spec.skip + windows.spans.size(); next < ranges.size())
        windows.nextHostSpan = rank.span(ranges[next]);
    return windows;
}

IdVector<WindowId, TimeRange> onClock(const WindowSpec &spec, Ns origin)
{
    IdVector<WindowId, TimeRange> spans;
    for (const TimeRange span : spec.spans)
        spans.add(span.clippedTo({-maxTimestamp / 2, maxTimestamp - std::max<Ns>(origin, 0)}).shifted(origin));
    return spans;
}

void describeTimes(const Trace &trace, WindowSet &set)
{
    set.spans = onClock(set.spec, trace.origin());
    if (set.spans.size() != 1 || set.spans.front().clippedTo(trace.span) != trace.span)
        trace.requireTimeline("A time window");
    if (std::ranges::none_of(set.spans, [&](TimeRange span) { return span.intersects(trace.span); })) {
        throw UsageError(std::format("the windows of '{}' lie outside the capture, which runs from 0 to {} ns",
                                     set.spec.name, trace.span.length()));
    }
    set.how = formatCount(std::ssize(set.spans), "time window");
}

void describeMarker(const MarkerSummary &markers, WindowSet &set)
{
    const WindowSpec &spec = set.spec;
    std::size_t maximum = 0;
    for (const auto &[rank, matches] : markers.matches)
        maximum = std::max(maximum, matches);
    if (maximum == 0)
        throw UsageError(std::format("the marker '{}' of '{}' matches no range", spec.marker->text(), spec.name));
    if (maximum <= spec.skip) {
        throw UsageError(std::format("the marker '{}' of '{}' matches only {}, and skip = {} leaves no window",
                                     spec.marker->text(), spec.name, formatCount(std::int64_t(maximum), "range"),
                                     spec.skip));
    }

    const std::size_t count = std::min(maximum - spec.skip, spec.take.value_or(maximum));
    for (const WindowId window : markers.spans.ids())
        set.spans.add(markers.spans[window].isEmpty() ? markers.hostSpans[window] : markers.spans[window]);
    std::vector<int> shortRanks;
    for (const auto &[rank, matches] : markers.matches) {
        if (matches < spec.skip + count && (matches > 0 || !spec.isSteps))
            shortRanks.push_back(rank);
    }

    set.how = spec.isSteps ? std::format("steps {} to {} of the {} that '{}' marks", spec.skip + 1, spec.skip + count,
                                         maximum, spec.marker->text())
                           : std::format("work launched in ranges {} to {} of the {} that match '{}'", spec.skip + 1,
                                         spec.skip + count, maximum, spec.marker->text());
    if (spec.take && count < *spec.take)
        set.warnings.push_back(
            std::format("'{}' asks for {} windows, but the trace has only {}.", spec.name, *spec.take, count));
    if (!shortRanks.empty()) {
        set.warnings.push_back(std::format("Some ranks have fewer than the {} of '{}': {}.",
                                           formatCount(std::int64_t(count), "window"), spec.name,
                                           joinText(shortRanks, ", ")));
    }
}

} // namespace

MarkerSummary::MarkerSummary(const Rank &rank, const RankWindows &windows)
    : spans(windows.spans), hostSpans(windows.hostSpans), matches{{rank.number, windows.matches}}
{
    spans.resize(hostSpans.size());
}

MarkerSummary &MarkerSummary::operator+=(const MarkerSummary &other)
{
    for (const auto list : {&MarkerSummary::spans, &MarkerSummary::hostSpans}) {
        (this->*list).resize(std::max((this->*list).size(), (other.*list).size()), TimeRange::empty());
        for (const WindowId window : (other.*list).ids())
            (this->*list)[window].extendTo((other.*list)[window]);
    }
    matches.insert(other.matches.begin(), other.matches.end());
    return *this;
}

RankWindows assignByStart(const Rank &rank, const WindowSpec &spec, Ns origin)
{
    RankWindows windows{.spans = onClock(spec, origin)};
    WindowFinder finder(windows.spans);
    windows.windowByActivity.reserve(rank.activities.size());
    for (const Ns start : rank.activities.start)
        windows.windowByActivity.push_back(finder.find(start));
    return windows;
}

void assignByLaunch(const Rank &rank, RankWindows &windows)
{
    WindowFinder onHost(windows.hostSpans);
    IdVector<LaunchId, WindowId> windowOfLaunch{WindowId::None};
    for (const Launch &launch : rank.launches | std::views::drop(1))
        windowOfLaunch.add(onHost.find(rank.span(launch.call).start));

    const Activities &activities = rank.activities;
    windows.spans.assign(windows.hostSpans.size(), TimeRange::empty());
    windows.windowByActivity.resize(activities.size());
    for (Row row = 0; row < activities.size(); ++row) {
        windows.windowByActivity[row] = windowOfLaunch[activities.launch[row]];
        if (windows.windowByActivity[row] != WindowId::None)
            windows.spans[windows.windowByActivity[row]].extendTo(activities.span(row));
    }
}

void assignUnlaunchedByStart(const Rank &rank, RankWindows &windows)
{
    WindowFinder onGpu(windows.spans);
    for (Row row = 0; row < rank.activities.size(); ++row) {
        if (rank.activities.launch[row] == LaunchId::None)
            windows.windowByActivity[row] = onGpu.find(rank.activities.start[row]);
    }
}

RankWindows resolveRankWindows(const Rank &rank, const WindowSpec &spec, Ns origin)
{
    if (spec.isSteps)
        return findStepWindows(rank, spec, origin);
    return spec.marker ? findMarkerWindows(rank, spec) : assignByStart(rank, spec, origin);
}

WindowSet describeWindows(const Trace &trace, WindowSpec spec, const MarkerSummary &markers)
{
    WindowSet set{.spec = std::move(spec)};
    if (set.spec.marker)
        describeMarker(markers, set);
    else
        describeTimes(trace, set);
    return set;
}

WindowSet resolveWindows(const Trace &trace, WindowSpec spec)
{
    auto ranks = mapRanks(trace, [&](RankId id) { return resolveRankWindows(trace.ranks[id], spec, trace.origin()); });
    MarkerSummary markers;
    for (const RankId id : ranks.ids())
        markers += MarkerSummary(trace.ranks[id], ranks[id]);
    WindowSet set = describeWindows(trace, std::move(spec), markers);
    set.ranks = std::move(ranks);
    return set;
}

WindowSpec makeWholeCaptureSpec(const Trace &trace)
{
    TimeRange span = trace.span;
    for (const Rank &rank : trace.ranks) {
        // An activity of no length can start at the very end.
        if (rank.activities.size() > 0)
            span.end = std::max(span.end, rank.activities.start.back() + 1);
    }
    return makeTimeWindows(trace, std::string(measuredSet), {span});
}

std::vector<SliceRef> findRanges(const Rank &rank, const Pattern &marker)
{
    IdVector<TypeId, bool> matches;
    for (const SliceType &type : rank.types)
        matches.add(type.kind == SliceKind::Range && marker.matches(type.name));
    std::vector<SliceRef> ranges;
    for (const TrackId id : rank.tracks.ids()) {
        const Track &track = rank.tracks[id];
        for (Row row = 0; track.kind == SliceKind::Range && row < track.size(); ++row) {
            if (matches[track.type[row]])
                ranges.push_back({id, row});
        }
    }
    // What a capture's edge has cut is no whole step.
    const auto isClipped = [&](SliceRef range) { return !rank.argument(range, clippedArgument).empty(); };
    if (!std::ranges::all_of(ranges, isClipped))
        std::erase_if(ranges, isClipped);
    std::ranges::sort(ranges, [&](SliceRef a, SliceRef b) { return rank.precedes(a, b); });
    return ranges;
}

WindowSpec makeTimeWindows(const Trace &trace, std::string name, const std::vector<TimeRange> &spans)
{
    WindowSpec spec{.name = std::move(name)};
    for (const TimeRange span : spans)
        spec.spans.push_back(span.shifted(-trace.origin()));
    return spec;
}

} // namespace warptally
