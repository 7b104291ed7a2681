#include "model/reports/report_kind.h"

#include "model/base/text.h"

#include <nlohmann/json.hpp>

#include <array>
#include <format>

namespace warptally {
namespace {

struct Figure {
    const char *key;
    const char *title;
    std::int64_t RankHealth::*count;
};

constexpr std::array<Figure, 10> figures{{
    {"activities", "Activities", &RankHealth::activities},
    {"launches_without_activity", "Lost records", &RankHealth::launchesWithoutActivity},
    {"dropped_records", "Dropped", &RankHealth::droppedRecords},
    {"kernels_without_launch", "No launch", &RankHealth::kernelsWithoutLaunch},
    {"untimed", "Untimed", &RankHealth::untimed},
    {"repaired", "Repaired", &RankHealth::repaired},
    {"unreadable", "Unreadable", &RankHealth::unreadable},
    {"overlaps", "Overlaps", &RankHealth::overlaps},
    {"stretched_kernels", "Stretched", &RankHealth::stretched},
    {"graphs_without_kernels", "Graph rows", &RankHealth::graphRows},
}};

const char *getLevelName(const Diagnostic &diagnostic)
{
    return diagnostic.level == Diagnostic::Level::Warning ? "warning" : "note";
}

std::optional<TimeRange> getExtent(const Rank &rank)
{
    if (rank.captures.empty() || rank.isSummary)
        return std::nullopt;
    return TimeRange{rank.captures.front().start, rank.captures.back().end};
}

std::string getVerdict(const Analysis &analysis, const Health &health)
{
    const std::string files = formatCount(std::ssize(analysis.trace->files()), "file");
    if (!health.complete)
        return std::format("Part of the input could not be read, so totals may be too low ({}).", files);
    if (!health.warnings.empty())
        return std::format("{} read to the end, with {}.", files, formatCount(std::ssize(health.warnings), "warning"));
    return std::format("{} read to the end, and nothing is wrong.", files);
}

/// A file's directory would crowd out of a cell what is wrong with the file.
std::string stripDirectory(const std::string &what, const Trace &trace)
{
    const auto source = std::ranges::find_if(
        trace.sources, [&](const Source &candidate) { return what.starts_with(candidate.path.native()); });
    return source == trace.sources.end() ? what : what.substr(source->path.native().rfind('/') + 1);
}

ReportTable makeDiagnosticsTable(const Trace &trace, const Health &health)
{
    ReportTable table{.title = "Findings",
                      .columns = {{"", "kind"},
                                  {"Level", "level"},
                                  "Finding",
                                  {"", "what"},
                                  {"Effect on the totals", "effect"},
                                  {"What to do", "advice"},
                                  {"", "count"},
                                  {"", "ranks"}},
                      .key = "findings"};
    for (const Diagnostic &diagnostic : health.diagnostics) {
        table.rows.push_back(
            {.cells = {diagnostic.kind, getLevelName(diagnostic), stripDirectory(diagnostic.what, trace),
                       diagnostic.what, diagnostic.effect, diagnostic.advice, diagnostic.count,
                       toJsonCell(diagnostic.ranks)},
             .detail = std::format("{}\n{}\n{}", diagnostic.what, diagnostic.effect, diagnostic.advice)});
    }
    return table;
}

ReportTable makeRanksTable(const Trace &trace, const Health &health)
{
    ReportTable table{.title = "Ranks",
                      .columns = {{"Rank", "rank"}, {"Start", "start_ns"}, "Length", {"", "end_ns"}},
                      .key = "ranks"};
    for (const Figure &figure : figures) {
        // A column of zeros says nothing.
        const bool isShown = figure.count == &RankHealth::activities || health.counts.*figure.count > 0;
        table.columns.emplace_back(isShown ? figure.title : "", figure.key);
    }
    for (const Rank &rank : trace.ranks) {
        ReportTable::Entry &row = table.rows.emplace_back(ReportTable::Entry{{rank.number, {}, {}, {}}});
        if (const auto extent = getExtent(rank))
            row = {{rank.number, cell::Time{extent->start - trace.origin()}, cell::Time{extent->length()},
                    extent->end - trace.origin()},
                   *extent};
        for (const Figure &figure : figures)
            row.cells.emplace_back(rank.health.*figure.count);
    }
    return table;
}

ReportTable makeFilesTable(const Trace &trace)
{
    ReportTable table{"Files", {"File", "Rank", "Format", "Events", "Bytes", "State"}};
    for (const Source &source : trace.sources) {
        table.rows.push_back(
            {.cells = {source.path.filename().string(), source.rank ? std::to_string(*source.rank) : "", source.format,
                       cell::Count{static_cast<double>(source.events)}, cell::Count{static_cast<double>(source.bytes)},
                       source.errorMessage.empty() ? "whole" : source.errorMessage},
             .detail = source.path.string()});
    }
    return table;
}

Report buildHealthReport(const ReportRequest &request)
{
    const Trace &trace = *request.analysis.trace;
    const Health health = request.analysis.health();
    return {.summary = {getVerdict(request.analysis, health)},
            .tables = {makeDiagnosticsTable(trace, health), makeRanksTable(trace, health), makeFilesTable(trace)},
            .fields = {{"verdict", getVerdict(request.analysis, health)}}};
}

} // namespace

const ReportKind healthReport{
    "health", "Health", "What was wrong with the input, what that does to the totals, and what to do",
    "The state of the whole input, whatever the window set. A fault that leaves no mark in a file, such as a lost "
    "kernel whose launch was lost too, cannot be seen.",
    buildHealthReport};

} // namespace warptally
