#include "model/analysis/findings.h"
#include "model/base/text.h"
#include "model/reports/common.h"
#include "model/reports/report_kind.h"

#include <format>

namespace warptally {
namespace {

ReportJson makeEvidenceJson(const Trace &trace, const PerformanceFinding &found)
{
    ReportJson json{{"report", found.report}};
    const auto addSpan = [&](TimeRange span) {
        json["start_ns"] = span.start - trace.origin();
        json["end_ns"] = span.end - trace.origin();
    };
    if (const auto *event = std::get_if<EventRef>(&found.target)) {
        json["rank"] = trace.ranks[event->rank].number;
        addSpan(trace.ranks[event->rank].span(event->slice));
    } else if (const auto *interval = std::get_if<RankSpan>(&found.target)) {
        json["rank"] = trace.ranks[interval->rank].number;
        addSpan(interval->span);
    } else if (const auto *span = std::get_if<TimeRange>(&found.target)) {
        addSpan(*span);
    }
    if (const auto *tile = std::get_if<TilePath>(&found.target)) {
        for (const PathStep &step : *tile)
            json[step.dimension] = step.label;
    }
    return json;
}

Report buildFindingsReport(const ReportRequest &request)
{
    const Trace &trace = *request.analysis.trace;
    trace.requireTimeline("The findings report");
    auto [all, unknownIdleShare] = findPerformanceFindings(request.analysis, request.windows, request.progress);
    ReportTable table{.title = "Worth fixing",
                      .columns = {{"", "kind"},
                                  {"Finding", "what"},
                                  {"Cost", "cost_ns"},
                                  {"", "cost_ms"},
                                  {"Of wall", "share_of_wall"},
                                  {"What to try", "advice"},
                                  "Report",
                                  {"", "evidence"}},
                      .key = "findings"};
    for (const PerformanceFinding &found : all)
        table.rows.push_back(
            {{found.kind, found.what, cell::Time{found.cost}, cell::Time{found.cost}, cell::Fraction{found.share},
              found.advice, found.report, toJsonCell(makeEvidenceJson(trace, found))},
             found.target});
    const std::string &set = request.windows.spec.name;
    std::vector<std::string> summary{std::format("Nothing stands out in {}.", set)};
    if (!all.empty()) {
        summary = {std::format("{} worth fixing in {}.", formatCount(std::ssize(all), "thing"), set),
                   "Costs are means for one GPU, and can overlap."};
    }
    if (unknownIdleShare >= 0.1) {
        if (all.empty())
            summary.clear();
        summary.push_back(std::format("For {} of the wall time in {}, the GPU is idle and the trace does not show why.",
                                      formatPercent(unknownIdleShare), set));
    }
    return {.summary = std::move(summary),
            .tables = {std::move(table)},
            .chart = std::move(all),
            .fields = {{"unknown_idle_share_of_wall", cell::Fraction{unknownIdleShare}}}};
}

} // namespace

const ReportKind findingsReport{
    "findings", "Findings", "The few things most worth fixing, each with its measured cost",
    "What cost at least 1% of the wall time, as a mean for one GPU. A cost is what was measured, and so the most "
    "that a fix can gain. Costs can overlap, and do not add up.",
    buildFindingsReport};

} // namespace warptally
