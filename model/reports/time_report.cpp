#include "model/analysis/time_split.h"
#include "model/base/text.h"
#include "model/reports/common.h"
#include "model/reports/report_kind.h"

#include <format>

namespace warptally {
namespace {

ReportJson makeCausesJson(const IdleByCause &idle)
{
    ReportJson json;
    for (const IdleCause cause : idleCauses)
        json[getCauseKey(cause)] = idle[indexOf(cause)];
    return json;
}

std::vector<std::string> describeTime(const TimeSplit &all)
{
    if (all.gpus == 0)
        return {"No GPU work lies in these windows."};
    const auto share = [&](Ns time) {
        return formatPercent(double(time) / std::max(double(all.busy) + double(all.idle), 1.0));
    };
    std::string communication = share(all.exposedCommunication);
    if (all.exposedWait > 0)
        communication += std::format(" (transfer {}, waiting for a rank {})",
                                     share(all.exposedCommunication - all.exposedWait), share(all.exposedWait));
    std::vector<std::string> sentences{std::format("Compute {}, exposed communication {}, exposed copies {}, idle {}.",
                                                   share(all.compute), communication, share(all.exposedCopies),
                                                   share(all.idle))};
    if (all.idle > 0) {
        const auto *maximum = std::ranges::max_element(all.idleByCause);
        sentences.push_back(std::format("The main cause of idle time: {}, at {} of the wall time.",
                                        getCauseName(static_cast<IdleCause>(maximum - all.idleByCause.begin())),
                                        share(*maximum)));
    }
    if (all.communication > 0) {
        sentences.push_back(
            std::format("{} of communication is hidden under compute.",
                        formatPercent(1 - double(all.exposedCommunication) / double(all.communication))));
    }
    return sentences;
}

Cell makeCauseCell(IdleCause cause)
{
    return cell::Term{getCauseKey(cause), getCauseName(cause)};
}

/// Parallel to `makeSplitCells`.
const std::vector<ReportColumn> splitColumns{{"", "gpu_count"},
                                             {"Wall", "wall_ns"},
                                             {"", "busy_ns"},
                                             {"Compute", "compute_ns"},
                                             {"Comm.", "comm_ns"},
                                             {"Exposed comm.", "exposed_comm_ns"},
                                             {"Waiting", "exposed_wait_ns"},
                                             {"Exposed copies", "exposed_copy_ns"},
                                             {"Idle", "idle_ns"},
                                             {"", "idle_by_cause"}};

std::vector<Cell> makeSplitCells(const TimeSplit &split)
{
    std::vector<Cell> cells{split.gpus};
    for (const Ns time : {split.wall, split.busy, split.compute, split.communication, split.exposedCommunication,
                          split.exposedWait, split.exposedCopies, split.idle})
        cells.emplace_back(cell::Time{time});
    cells.push_back(toJsonCell(makeCausesJson(split.idleByCause)));
    return cells;
}

void addRankTables(Report &report, const Trace &trace, const IdVector<RankId, TimeSplit> &splits)
{
    ReportTable ranks{.title = "Ranks", .columns = {{"Rank", "rank"}}, .key = "ranks"};
    ranks.columns.append_range(splitColumns);
    ReportTable causes{"Idle by cause",
                       {"Rank", "Idle", "Host late", "Sync or copy", "Stream wait", "Launch gaps", "Unexplained"}};
    for (const RankId id : splits.ids()) {
        const TimeSplit &split = splits[id];
        const int number = trace.ranks[id].number;
        Bar &bar = report.bars.emplace_back(Bar{std::format("Rank {}", number), {}, split.extent});
        for (const TimePart &part : getParts(split))
            bar.parts.push_back({std::string(part.name), part.time});
        ranks.rows.push_back({{number}, RankSpan{id, split.extent}});
        ranks.rows.back().cells.append_range(makeSplitCells(split));
        causes.rows.push_back(
            {{number, cell::Time{split.idle}},
             RankSpan{id, split.longestGaps.empty() ? split.extent : split.longestGaps.front().gap.span}});
        for (const Ns time : split.idleByCause)
            causes.rows.back().cells.emplace_back(cell::Time{time});
    }
    report.tables = {std::move(ranks), std::move(causes)};
}

Report buildTimeReport(const ReportRequest &request)
{
    const Trace &trace = *request.analysis.trace;
    const ActivityTable &activityTable = *request.analysis.activityTable;
    trace.requireTimeline("The time report");
    const auto splits =
        splitTime(activityTable, request.analysis.getCollectives(request.progress), request.windows, request.progress);
    const TimeSplit all = addUp(splits);
    Report report{.summary = describeTime(all)};
    addRankTables(report, trace, splits);

    Report total;
    for (auto &&[column, value] : std::views::zip(splitColumns, makeSplitCells(all)))
        total.fields.emplace_back(column.key, value);
    ReportJson totalJson;
    addToJson(std::move(total), totalJson);
    report.fields = {{"total", toJsonCell(std::move(totalJson))}};

    ReportTable &sites = report.addTable("Where the host was", "idle_by_place",
                                         {{"Cause", "cause"},
                                          "Place",
                                          {"Gaps", "count"},
                                          {"Idle", "ns"},
                                          "Longest",
                                          {"", "call"},
                                          {"", "op"},
                                          {"", "range"},
                                          {"", "python"}});
    for (const IdleAttribution &attribution : all.attributions) {
        constexpr std::size_t maxCellLength = 70;
        const std::string text = attribution.formatSite();
        const HostCallSiteName &site = attribution.site;
        sites.rows.push_back(
            {{makeCauseCell(attribution.cause), text, attribution.total.count, cell::Time{attribution.total.ns},
              cell::Time{attribution.longestTime}, site.call, site.op, site.range, site.python},
             RankSpan{attribution.rank, attribution.longest},
             std::string(getCauseName(attribution.cause)),
             text.size() > maxCellLength ? text : ""});
    }

    ReportTable &gaps = report.addTable("Longest gaps", "longest_gaps",
                                        {{"Cause", "cause"},
                                         "Where the host was",
                                         {"Rank", "rank"},
                                         {"Start", "start_ns"},
                                         {"Idle", "ns"},
                                         {"", "by_cause"},
                                         {"", "previous"},
                                         {"", "next"},
                                         {"", "call"},
                                         {"", "op"},
                                         {"", "range"},
                                         {"", "python"}});
    for (const ExplainedGap &one : all.longestGaps) {
        std::vector<std::string> parts;
        for (const IdleCause part : idleCauses) {
            if (one.byCause[indexOf(part)] > 0)
                parts.push_back(std::format("{} {}", formatShortTime(one.byCause[indexOf(part)]), getCauseName(part)));
        }
        const HostCallSiteName &site = one.site;
        gaps.rows.push_back({{makeCauseCell(one.cause), site.text(), trace.ranks[one.rank].number,
                              cell::Time{one.gap.span.start - trace.origin()}, cell::Time{one.gap.span.length()},
                              toJsonCell(makeCausesJson(one.byCause)),
                              activityTable.getText(one.rank, Dimension::Kernel, one.gap.before),
                              activityTable.getText(one.rank, Dimension::Kernel, one.gap.after), site.call, site.op,
                              site.range, site.python},
                             RankSpan{one.rank, one.gap.span},
                             std::string(getCauseName(one.cause)),
                             std::format("{}. {}\nNext: {}", joinText(parts, ", "), site.text(),
                                         activityTable.getText(one.rank, Dimension::Unit, one.gap.after))});
    }
    return report;
}

} // namespace

const ReportKind timeReport{
    "time", "Time", "Each rank's compute, communication, copies and idle time, and why it was idle",
    "Unions of GPU activity, from each rank's first activity in the windows to its last. All but the wall time is "
    "taken for each GPU and then added. Idle time is charged to what held up the next activity; where the "
    "profiler lost records, the GPU only looks idle.",
    buildTimeReport};

} // namespace warptally
