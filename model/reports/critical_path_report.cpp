#include "model/analysis/critical_path.h"
#include "model/base/text.h"
#include "model/reports/common.h"
#include "model/reports/report_kind.h"

#include <format>
#include <numeric>
#include <utility>

namespace warptally {
namespace {

Ns computeSum(const PathTimes &times)
{
    return std::reduce(times.begin(), times.end());
}

PathKind getMainKind(const PathTimes &times)
{
    return static_cast<PathKind>(std::ranges::max_element(times) - times.begin());
}

struct Totals {
    explicit Totals(const CriticalPath &path)
    {
        for (const PathSegment &segment : path.segments) {
            for (std::size_t index = 0; index < pathKindCount; ++index) {
                all[index] += segment.byKind[index];
                byRank[segment.rank][index] += segment.byKind[index];
            }
            const PathSegment *&known = longest[segment.rank];
            known = known && known->span.length() >= segment.span.length() ? known : &segment;
        }
    }

    PathTimes all{};
    std::map<RankId, PathTimes> byRank;
    std::map<RankId, const PathSegment *> longest;
};

std::string getLane(const Trace &trace, const PathSegment &segment)
{
    if (!segment.thread)
        return {};
    return (segment.isOnGpu ? "stream " : "thread ") + trace.ranks[segment.rank].threads[*segment.thread].tid;
}

/// The unit, operator or range that has most of the segment.
std::string getName(const ActivityTable &activityTable, const PathSegment &segment)
{
    if (!segment.longest)
        return {};
    const Rank &rank = activityTable.trace->ranks[segment.rank];
    return segment.isOnGpu
               ? activityTable.getText(segment.rank, Dimension::Unit, rank.getActivity(*segment.longest).value())
               : rank.type(*segment.longest).name;
}

ReportJson makeKindsJson(const PathTimes &times)
{
    ReportJson json;
    for (std::size_t index = 0; index < pathKindCount; ++index)
        json[getPathKindKey(static_cast<PathKind>(index))] = times[index];
    return json;
}

std::vector<std::string> describeCriticalPath(const Trace &trace, const CriticalPath &path, const Totals &totals)
{
    const Ns wall = computeSum(totals.all);
    if (wall == 0)
        return {"No work lies in these windows."};
    const auto share = [&](Ns time) { return formatPercent(double(time) / double(wall)); };
    std::vector<std::string> parts;
    for (PathTimes left = totals.all; parts.size() < 3 && left[indexOf(getMainKind(left))] > 0;) {
        const PathKind kind = getMainKind(left);
        parts.push_back(std::format("{} {}", getPathKindName(kind), share(std::exchange(left[indexOf(kind)], 0))));
    }
    std::vector<std::string> sentences{
        std::format("The path through {} of wall time: {}.", formatShortTime(wall), joinText(parts, ", "))};
    if (trace.ranks.size() > 1 && totals.byRank.size() == 1) {
        sentences.push_back(std::format("All of it is on rank {}.", trace.ranks[totals.byRank.begin()->first].number));
    } else if (trace.ranks.size() > 1) {
        const auto &[rank, times] =
            *std::ranges::max_element(totals.byRank, {}, [](const auto &one) { return computeSum(one.second); });
        sentences.push_back(std::format("It visits {}; {} of it is on rank {}.",
                                        formatCount(std::ssize(totals.byRank), "rank"), share(computeSum(times)),
                                        trace.ranks[rank].number));
    }
    if (path.windows.size() > 1)
        sentences.push_back(std::format("Its {} are added.", formatCount(std::ssize(path.windows), "window")));
    return sentences;
}

NavigationTarget getTarget(const PathSegment &segment)
{
    return segment.longest ? NavigationTarget(EventRef{segment.rank, *segment.longest}) : segment.span;
}

Cell makeKindCell(PathKind kind)
{
    return cell::Term{getPathKindKey(kind), getPathKindName(kind)};
}

/// JSON has an object for each rank, and the table a row for each of its kinds.
void addPathRanks(Report &report, const Trace &trace, const Totals &totals, double wall)
{
    ReportTable &table = report.addTable("Ranks", "", {"Rank", "Kind", "Time", "Share"});
    ReportJson::array_t ranks;
    for (const auto &[id, times] : totals.byRank) {
        const int number = trace.ranks[id].number;
        const NavigationTarget target = getTarget(*totals.longest.at(id));
        ranks.push_back({{"rank", number}, {"ns", computeSum(times)}, {"by_kind", makeKindsJson(times)}});
        Bar &bar = report.bars.emplace_back(Bar{std::format("Rank {}", number), {}, target});
        for (const auto [index, time] : std::views::enumerate(times)) {
            const std::string kind(getPathKindName(static_cast<PathKind>(index)));
            bar.parts.push_back({kind, time});
            if (time > 0)
                table.rows.push_back(
                    {{number, kind, cell::Time{time}, cell::Fraction{double(time) / wall}}, target, kind});
        }
    }
    report.fields.emplace_back("by_rank", toJsonCell(std::move(ranks)));
}

Report buildCriticalPathReport(const ReportRequest &request)
{
    const Trace &trace = *request.analysis.trace;
    trace.requireTimeline("The critical path");
    const auto path = request.analysis.getCriticalPath(request.windows, request.progress);
    const Totals totals(*path);
    const auto wall = double(std::max<Ns>(computeSum(totals.all), 1));
    Report report{.summary = describeCriticalPath(trace, *path, totals)};

    ReportTable &windows =
        report.addTable("", "windows", {{"", "window"}, {"", "start_ns"}, {"", "wall_ns"}, {"", "by_kind"}});
    Ns windowsWall = 0;
    for (const auto &[index, window] : std::views::enumerate(path->windows)) {
        windowsWall += window.wall;
        if (window.wall > 0)
            windows.rows.push_back(
                {{index, window.span.start - trace.origin(), window.wall, toJsonCell(makeKindsJson(window.byKind))}});
    }
    report.fields = {{"wall_ns", windowsWall}, {"by_kind", toJsonCell(makeKindsJson(totals.all))}};

    ReportTable &shares = report.addTable(
        "On the path", "by_name", {{"Name", "name"}, {"Kind", "kind"}, {"Count", "count"}, {"Time", "ns"}, "Share"});
    for (const PathShare &share : path->shares) {
        shares.rows.push_back({{share.name, makeKindCell(share.kind), share.total.count, cell::Time{share.total.ns},
                                cell::Fraction{double(share.total.ns) / wall}},
                               share.example ? NavigationTarget(*share.example) : share.longestSpan,
                               std::string(getPathKindName(share.kind))});
    }
    addPathRanks(report, trace, totals, wall);

    ReportTable &segments = report.addTable("Segments", "segments",
                                            {{"Mostly", "kind"},
                                             {"Longest in it", "name"},
                                             {"Lane", "lane"},
                                             {"Rank", "rank"},
                                             {"Window", "window"},
                                             {"Start", "start_ns"},
                                             {"Time", "ns"},
                                             {"", "count"}});
    for (const PathSegment &segment : path->segments) {
        const PathKind kind = getMainKind(segment.byKind);
        segments.rows.push_back(
            {{makeKindCell(kind), getName(*request.analysis.activityTable, segment), getLane(trace, segment),
              trace.ranks[segment.rank].number, std::int64_t(segment.window),
              cell::Time{segment.span.start - trace.origin()}, cell::Time{segment.span.length()}, segment.count},
             getTarget(segment),
             std::string(getPathKindName(kind))});
    }
    return report;
}

} // namespace

const ReportKind criticalPathReport{
    "critical-path", "Critical path",
    "The chain of host work, kernels and collectives that each window's end waited for",
    "One chain through each window, across threads, streams and ranks, on aligned clocks. Its segments add up to "
    "the wall time. Where the trace does not state what something waited for, that is taken to be what ended just "
    "before. Shortening the path gains time only until another chain is the longest.",
    buildCriticalPathReport};

} // namespace warptally
