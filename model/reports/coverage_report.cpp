#include "model/analysis/tuning/coverage.h"
#include "model/attribution/evidence/evidence.h"
#include "model/base/text.h"
#include "model/reports/common.h"
#include "model/reports/tuning_reports.h"

#include <chrono>
#include <format>

namespace warptally {
namespace {

constexpr std::size_t listedGroups = 30;

std::span<const Coverage::Uncovered> getLargestUncovered(const Coverage &coverage)
{
    return std::span(coverage.uncovered).first(std::min(listedGroups, coverage.uncovered.size()));
}

std::string makeProfileCommand(const Coverage &coverage, const Coverage::Uncovered &group)
{
    return makeNcuCommand(group.kernel, std::format("card-{}", &group - coverage.uncovered.data() + 1));
}

ReportJson makeSharesJson(const Coverage::Split &split)
{
    ReportJson json = ReportJson::object();
    for (std::size_t index = 0; index < split.size(); ++index)
        json[std::string(ncuProfileStatuses[index])] = split[index].getShareOf(computeSum(split));
    return json;
}

void addShares(Report &report, const std::string &set, const Coverage &coverage)
{
    report.fields.insert(
        report.fields.end(),
        {{set + "_gpu_ms", cell::Time{coverage.total.ns}},
         {set + "_share_with_shape", cell::Fraction{coverage.withShape.getShareOf(coverage.total)}},
         {set + "_share_with_inferred_shape", cell::Fraction{coverage.withInferredShape.getShareOf(coverage.total)}},
         {set + "_share_by_ncu_status", toJsonCell(makeSharesJson(coverage.split))}});
}

Ns findUncoveredTime(const Coverage &coverage, const Coverage::Uncovered &group)
{
    const auto same = std::ranges::find_if(coverage.uncovered, [&](const Coverage::Uncovered &other) {
        return std::tie(other.role, other.unit, other.kernel) == std::tie(group.role, group.unit, group.kernel);
    });
    return same == coverage.uncovered.end() ? 0 : same->total.ns;
}

Report buildCoverageReport(const ReportRequest &request)
{
    const auto startTime = std::chrono::steady_clock::now();
    const std::string &set = request.windows.spec.name;
    const Coverage coverage = measureCoverage(request.analysis, request.windows);
    // The steady steps are what one tunes, so JSON has their figures beside those of any other set.
    const WindowSet *steadyWindows =
        set == steadySet || !request.isForJson ? nullptr : request.analysis.findSet(steadySet);
    const auto steady = steadyWindows ? std::optional(measureCoverage(request.analysis, *steadyWindows)) : std::nullopt;
    Report report{{std::format("{} of kernel time has a matching profile, and {} a shape.",
                               formatPercent(coverage.split.front().getShareOf(coverage.total)),
                               formatPercent(coverage.withShape.getShareOf(coverage.total))),
                   request.analysis.activityTable->evidence->ncu.empty()
                       ? "No Nsight Compute profiles are given. Each group below has a command that collects one."
                       : "Each group below has a command that collects its profile."}};
    report.fields = {{"tag", request.analysis.label()},
                     {"positions_with_shape", std::int64_t(coverage.positionsWithShape)}};
    addShares(report, set, coverage);
    if (steady)
        addShares(report, std::string(steadySet), *steady);
    for (const auto &[role, count] : coverage.modulesWithShape)
        report.fields.emplace_back(role + "_modules_with_shape", std::int64_t(count));

    ReportTable &groups = report.addTable("Without a matching profile", "uncovered_top",
                                          {{"Unit", "unit"},
                                           {"Kernel", "kernel"},
                                           {"Role", "role"},
                                           {"Card", "status"},
                                           {"Count", "count"},
                                           {"Sum", "ns"},
                                           "Share",
                                           {"", set + "_ms"},
                                           {"", "steady_ms", true},
                                           {"", "ncu_command"},
                                           {"", "note", true}});
    groups.detailTitle = "Command";
    for (const Coverage::Uncovered &group : getLargestUncovered(coverage)) {
        const std::string_view caveat = getNcuCaveat(*request.analysis.trace, group.family);
        groups.rows.push_back(
            {{group.unit, group.kernel, group.role,
              group.hasRepresentative ? cell::Term{representativeNcuProfile, "other size"}
                                      : cell::Term{noNcuProfile, "none"},
              group.total.count, cell::Time{group.total.ns}, cell::Fraction{group.total.getShareOf(coverage.total)},
              cell::Time{group.total.ns}, steady ? Cell(cell::Time{findUncoveredTime(*steady, group)}) : Cell(),
              makeProfileCommand(coverage, group), caveat.empty() ? Cell() : Cell(std::string(caveat))},
             TilePath{{"unit", group.unit}, {"kernel", group.kernel}},
             group.family,
             makeProfileCommand(coverage, group) + (caveat.empty() ? "" : "  # ") + std::string(caveat)});
    }
    ReportTable &roles =
        report.addTable("By role", "", {"Role", "Kernel sum", "Matching profile", "Other size only", "No profile"});
    ReportJson::object_t sharesByRole;
    for (const auto &[role, split] : coverage.roles) {
        sharesByRole.emplace_back(role, makeSharesJson(split));
        Bar &bar = report.bars.emplace_back(Bar{.label = role, .target = TilePath{{"role", role}}});
        ReportTable::Entry &row =
            roles.rows.emplace_back(ReportTable::Entry{{role, cell::Time{computeSum(split).ns}}, bar.target});
        for (std::size_t index = 0; index < split.size(); ++index) {
            bar.parts.push_back({std::string(ncuProfileStatuses[index]), split[index].ns});
            row.cells.emplace_back(cell::Fraction{split[index].getShareOf(computeSum(split))});
        }
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - startTime;
    report.fields.insert(report.fields.end(), {{"by_role", toJsonCell(std::move(sharesByRole))},
                                               {"seconds", cell::Number{elapsed.count()}}});
    return report;
}

} // namespace

const ReportKind coverageReport{
    "coverage",
    "Profile coverage",
    "How much kernel time has shapes and Nsight Compute profiles, and how to collect the rest",
    "Shares of the kernels' sum. Shapes are from the trace, else from an eager run, else inferred from Inductor's "
    "wrapper. A profile is one launch replayed alone: exact_card is the same kernel at the same shape, or at the same "
    "launch configuration where the profile has no shape; representative_only is the same kernel at another.",
    buildCoverageReport,
};

} // namespace warptally
