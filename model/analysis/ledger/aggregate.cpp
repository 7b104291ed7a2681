#include "model/analysis/ledger/aggregate.h"

#include "model/analysis/ledger/ledger_totals.h"
#include "model/attribution/attribute.h"
#include "model/attribution/evidence/evidence.h"
#include "model/trace/names.h"

#include <tbb/parallel_for_each.h>

#include <utility>

namespace warptally {
namespace {

std::vector<DimensionFilter> makeRoleFilter(const ActivityTable &activityTable, const std::string &role)
{
    return activityTable.roles.size() > 1 ? std::vector{makeFilter(activityTable, Dimension::Role, {role})}
                                          : std::vector<DimensionFilter>();
}

class Aggregator
{
public:
    /// `mayRenumberGraphs` says that `activityTable` holds one rank of several, whose graphs have numbers of its own.
    Aggregator(const ActivityTable &activityTable, const Recipe &recipe, bool mayRenumberGraphs)
        : m_activityTable(activityTable), m_recipe(recipe), m_mayRenumberGraphs(mayRenumberGraphs)
    {
    }

    /// `byStep` keeps the windows of a single rank apart, so that some of them can be chosen later.
    [[nodiscard]] PartialLedger::Set aggregate(const WindowSet &set, bool byStep) const
    {
        const RankWindows &windows = set.ranks.front();
        PartialLedger::Set aggregated{.ledger = table(set, ledgerDimensions, {}, byStep)};
        for (const NamedPivot &named : m_recipe.pivots) {
            if (named.in != set.spec.name)
                continue;
            aggregated.pivots[named.name] = table(set, named.by, getFilters(m_activityTable, set, named), byStep);
            // Its filter would mean other windows once the first are left out.
            for (std::size_t step = 1; byStep && named.where.contains("window") && step < windows.spans.size(); ++step)
                aggregated.nonSplittableSteps.insert(step);
        }
        if (byStep) {
            aggregated.steps = measureSteps(m_activityTable.trace->ranks.front(), windows);
            timeSteps(set, aggregated);
            return aggregated;
        }
        for (const std::string &role : m_activityTable.roles) {
            GpuTime time = measureGpuTime(m_activityTable, set, makeRoleFilter(m_activityTable, role));
            aggregated.times[{}].idle = std::exchange(time.idle, 0);
            aggregated.times[{role, {}}] = time;
        }
        return aggregated;
    }

private:
    [[nodiscard]] PartialLedger::Table table(const WindowSet &set, const std::vector<std::string> &by,
                                             const std::vector<DimensionFilter> &where, bool byStep) const
    {
        const std::vector<Dimension> dimensions = getDimensions(m_activityTable, by);
        PartialLedger::Table table{by};
        if (byStep) {
            WindowedPivot found = computePivotByWindow(m_activityTable, set, {}, dimensions, where);
            for (PivotKey &key : found.keys)
                table.keys.rows.push_back({std::move(key)});
            table.steps = std::move(found.windows);
            std::ranges::for_each(table.steps, compact);
        } else {
            table.keys.rows = computeUnsortedPivot(m_activityTable, set, dimensions, where);
            table.steps.emplace_back();
            for (std::uint32_t key = 0; key < table.keys.rows.size(); ++key)
                table.steps.front().push_back({key, table.keys.rows[key].total});
        }
        const auto hasGraphNumber = [&](const auto &column) {
            const auto [dimension, label] = column;
            return holdsGraphPositions(dimension) && m_activityTable.unitKeys.contains(label);
        };
        for (PivotRow &row : table.keys.rows) {
            const bool isRenumbered =
                m_mayRenumberGraphs && std::ranges::any_of(std::views::zip(dimensions, row.key), hasGraphNumber);
            row.key.push_back(static_cast<LabelId>(isRenumbered ? 1 : 0));
        }
        return table;
    }

    void timeSteps(const WindowSet &set, PartialLedger::Set &aggregated) const
    {
        for (const std::string &role : m_activityTable.roles) {
            auto times = measureStepGpuTimes(m_activityTable, set, {}, makeRoleFilter(m_activityTable, role));
            for (const WindowId step : times.ids()) {
                aggregated.times[{{}, {step}}].idle = std::exchange(times[step].idle, 0);
                aggregated.times[{role, {step}}] = times[step];
            }
        }
    }

    const ActivityTable &m_activityTable;
    const Recipe &m_recipe;
    bool m_mayRenumberGraphs;
};

struct Task {
    PartialLedger::Set *into;
    WindowSpec spec;
    Ns origin;
    bool byStep;
};

/// Another rank may turn out to be the busiest, so the usual markers are aggregated whichever this one would choose.
void addCandidates(const Rank &rank, const std::optional<StepSource> &requested, PartialLedger &part,
                   std::vector<Task> &tasks)
{
    if (rank.activities.size() > 0) {
        part.stepSource = findStepMarker(rank);
        part.stepSource = part.stepSource ? part.stepSource : findKernelPeriod(rank);
    }
    std::vector<StepSource> sources;
    std::ranges::transform(stepMarkerPatterns, std::back_inserter(sources), makeMarkerSource);
    if (requested)
        sources.push_back(*requested);
    else if (part.stepSource && part.stepSource->steps.marker)
        sources.push_back(*part.stepSource);
    for (const StepSource &source : sources) {
        const auto [set, isNew] = part.candidates.try_emplace(source.name);
        if (source.steps.marker && findRanges(rank, *source.steps.marker).empty())
            set->second.markers = {rank, {}};
        else if (isNew)
            tasks.push_back({&set->second, source.steps, 0, true});
    }
}

} // namespace

PartialLedger aggregateRank(Trace trace, Recipe recipe, std::span<const FamilyRule> builtInFamilies,
                            const std::optional<StepSource> &steps, const Progress &progress)
{
    const auto shared = std::make_shared<const Trace>(std::move(trace));
    const Rank &rank = shared->ranks.front();
    recipe.rebase(shared->origin());
    ActivityTable activityTable = attribute(shared, recipe, builtInFamilies, progress);

    PartialLedger part{
        .ranks = {{rank.number, rank.worldSize, rank.isSummary, rank.captures, rank.health}},
        .metadata = {.sources = shared->sources, .notes = shared->notes, .sessionStart = shared->sessionStart},
        .roles = activityTable.roles};
    if (!rank.replays.empty()) {
        part.signatureTables.push_back(collectGraphSignatures(*shared));
        part.ranks.front().signatureTable = 1;
    }
    Health evidence;
    for (Diagnostic &diagnostic : getEvidenceDiagnostics(*activityTable.evidence, activityTable.usedEvidence))
        evidence.add(std::move(diagnostic));
    part.evidenceWarnings = std::move(evidence.warnings);

    const WindowSpec whole = makeWholeCaptureSpec(*shared);
    if (!rank.captures.empty())
        part.whole = whole.spans.front().shifted(shared->origin());
    std::vector<Task> tasks;
    tasks.reserve(recipe.windows.size() + 1);
    for (const WindowSpec &spec : recipe.windows)
        tasks.push_back({&part.sets[spec.name], spec, shared->origin(), false});
    if (!recipe.findWindows(measuredSet))
        tasks.push_back({&part.sets[whole.name], whole, shared->origin(), false});
    if (recipe.proposeSteady && !recipe.findWindows(steadySet) && shared->hasTimeline())
        addCandidates(rank, steps, part, tasks);

    const Aggregator aggregator(activityTable, recipe, !rank.replays.empty());
    tbb::parallel_for_each(tasks, [&](const Task &task) {
        WindowSet set{task.spec};
        set.ranks.add(resolveRankWindows(rank, task.spec, task.origin));
        *task.into = aggregator.aggregate(set, task.byStep);
        task.into->markers = {rank, set.ranks.front()};
    });
    part.labels = std::move(activityTable.labels);
    part.unitKeys = std::move(activityTable.unitKeys);
    return part;
}

std::vector<PartialLedger::Set> aggregateSets(const Analysis &analysis)
{
    const Aggregator aggregator(*analysis.activityTable, analysis.recipe, false);
    std::vector<PartialLedger::Set> sets(analysis.sets.size());
    tbb::parallel_for(std::size_t{0}, sets.size(),
                      [&](std::size_t index) { sets[index] = aggregator.aggregate(*analysis.sets[index], false); });
    return sets;
}

} // namespace warptally
