#include "model/analysis/tuning/coverage.h"

#include "model/attribution/evidence/kernel_identity.h"
#include "model/attribution/evidence/wrapper.h"
#include "model/base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <format>
#include <set>

namespace warptally {

Total computeSum(const Coverage::Split &split)
{
    Total sum;
    for (const Total part : split)
        sum += part;
    return sum;
}

Coverage measureCoverage(const Analysis &analysis, const WindowSet &windows)
{
    const ActivityTable &activityTable = *analysis.activityTable;
    const std::vector<DimensionFilter> kernels{makeKernelFilter(activityTable)};
    Coverage coverage;
    std::map<std::string_view, Coverage::Split> roles;
    std::map<std::array<LabelId, 3>, std::size_t> uncovered;
    for (const PivotRow &row :
         pivot(activityTable, windows,
               {Dimension::Role, Dimension::Unit, Dimension::Kernel, Dimension::Family, Dimension::NcuProfile},
               kernels)) {
        const auto text = [&](std::size_t index) -> const std::string & {
            return activityTable.labels[row.key[index]];
        };
        const std::size_t status = std::ranges::find(ncuProfileStatuses, text(4)) - ncuProfileStatuses.begin();
        coverage.total += row.total;
        coverage.split[status] += row.total;
        roles[text(0)][status] += row.total;
        if (text(4) == exactNcuProfile)
            continue;
        const auto [slot, isNew] =
            uncovered.try_emplace({row.key[0], row.key[1], row.key[2]}, coverage.uncovered.size());
        if (isNew)
            coverage.uncovered.push_back({text(0), text(1), text(2), text(3)});
        coverage.uncovered[slot->second].total += row.total;
        coverage.uncovered[slot->second].hasRepresentative |= text(4) == representativeNcuProfile;
    }
    std::ranges::stable_sort(coverage.uncovered, std::greater(),
                             [](const Coverage::Uncovered &group) { return group.total.ns; });
    for (const std::string &role : activityTable.roles) {
        coverage.modulesWithShape[role] = 0;
        if (roles.contains(role))
            coverage.roles.emplace_back(role, roles[role]);
    }

    std::set<std::pair<LabelId, LabelId>> positions;
    std::set<std::pair<LabelId, LabelId>> modules;
    for (const PivotRow &row : pivot(activityTable, windows,
                                     {Dimension::Role, Dimension::Unit, Dimension::Kernel, Dimension::Method,
                                      Dimension::Module, Dimension::Shape},
                                     kernels)) {
        const std::string &shape = activityTable.labels[row.key[5]];
        if (shape.empty())
            continue;
        coverage.withShape += row.total;
        coverage.withInferredShape += shape.ends_with(inferredMark) ? row.total : Total();
        if (const std::string &method = activityTable.labels[row.key[3]];
            method != "context" && method != "borrowed" && method != "none")
            positions.emplace(row.key[1], row.key[2]);
        if (modules.emplace(row.key[0], row.key[row.key[4] == LabelId{} ? 1 : 4]).second)
            ++coverage.modulesWithShape[activityTable.labels[row.key[0]]];
    }
    coverage.positionsWithShape = std::ssize(positions);
    return coverage;
}

std::string makeNcuCommand(std::string_view kernel, std::string_view outputStem)
{
    // Tools spell templates differently, so only a name's words, in their order, are sure to match.
    constexpr std::size_t maxWords = 8;
    std::vector<std::string> words;
    for (const absl::string_view word :
         absl::StrSplit(getComparableName(kernel), absl::ByAnyChar(" -"), absl::SkipEmpty())) {
        if (words.size() < maxWords && (words.empty() || (word.size() > 2 && !absl::ascii_isdigit(word.front()))))
            words.emplace_back(word);
    }
    const std::string filter =
        words.empty() ? Pattern::escape(kernel) : std::format(R"(\b{}\b)", joinText(words, R"(\b.*\b)"));
    return std::format("ncu --set basic --kernel-name-base demangled --kernel-name {} --filter-mode per-launch-config "
                       "--launch-count 1 --csv --page raw --log-file {} YOUR_COMMAND",
                       quoteShellArgument("regex:" + filter), quoteShellArgument(std::string(outputStem) + ".csv"));
}

std::string_view getNcuCaveat(const Trace &trace, std::string_view family)
{
    const auto isHipCall = [](const SliceType &type) {
        return type.kind == SliceKind::Call && type.name.starts_with("hip");
    };
    if (!trace.ranks.empty() && std::ranges::any_of(trace.ranks.front().types, isHipCall))
        return "Nsight Compute profiles only NVIDIA's GPUs, and this trace is of AMD's.";
    return family == "nccl"
               ? "A collective waits for its peers, so profiling one rank alone can hang; 'report collectives' "
                 "explains it without counters."
               : "";
}

} // namespace warptally
