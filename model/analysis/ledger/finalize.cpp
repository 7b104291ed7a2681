#include "model/analysis/ledger/finalize.h"

#include "model/analysis/ledger/aggregate.h"
#include "model/attribution/attribute.h"
#include "model/attribution/evidence/evidence.h"

#include <format>
#include <ranges>

namespace warptally {
namespace {

constexpr SteadyChoice everything{0, ~std::size_t{0}};

std::vector<PartialLedger::RankMetadata> sortByNumber(std::vector<PartialLedger::RankMetadata> ranks)
{
    std::ranges::sort(ranks, {}, &PartialLedger::RankMetadata::number);
    return ranks;
}

/// For each of the part's signature tables.
std::optional<std::vector<GraphIdRemap>> computeGraphRemaps(const PartialLedger &part)
{
    std::vector<const GraphSignatureTable *> signatureTables;
    for (const PartialLedger::RankMetadata &rank : sortByNumber(part.ranks)) {
        if (rank.signatureTable != 0 &&
            !std::ranges::contains(signatureTables, &part.signatureTables[rank.signatureTable]))
            signatureTables.push_back(&part.signatureTables[rank.signatureTable]);
    }
    auto found = renumberGraphs(signatureTables);
    if (!found)
        return std::nullopt;
    std::vector<GraphIdRemap> moves(part.signatureTables.size());
    for (auto &&[signatureTable, tableRemap] : std::views::zip(signatureTables, *found))
        moves[signatureTable - part.signatureTables.data()] = std::move(tableRemap);
    return moves;
}

std::string explainMissingSteady(const PartialLedger &part, MergeLimitations &limitations)
{
    const auto found = part.candidates.find(part.stepSource->name);
    if (found == part.candidates.end() || found->second.markers.matches.size() < part.ranks.size()) {
        limitations.steps = part.stepSource;
        return std::format("its steps come from {}, which was not detected on every rank", part.stepSource->name);
    }
    const SteadyChoice choice = chooseSteady(found->second.steps, *part.stepSource);
    if (choice.take == 0)
        return std::format("{} gives no whole step", part.stepSource->name);
    if (found->second.nonSplittableSteps.contains(choice.skip) ||
        found->second.nonSplittableSteps.contains(choice.skip + choice.take))
        return std::format("it has skip = {} and take = {} of {}, and the parts cannot be cut there", choice.skip,
                           choice.take, part.stepSource->name);
    return {};
}

struct ChosenSet {
    WindowSet windows;
    const PartialLedger::Set *aggregated;
    SteadyChoice choice = everything;
};

class LedgerFinalizer
{
public:
    /// For aggregates whose graphs are numbered over all ranks already.
    explicit LedgerFinalizer(const ActivityTable &activityTable) : m_activityTable(activityTable), m_moves(1) {}

    /// Adds the names of renumbered units to `activityTable`.
    LedgerFinalizer(ActivityTable &activityTable, std::vector<GraphIdRemap> moves)
        : m_activityTable(activityTable), m_labels(&activityTable.labels), m_moves(std::move(moves))
    {
    }

    /// `sets` is parallel to those of `analysis`.
    LedgerTotals finalize(Analysis analysis, const std::vector<ChosenSet> &sets)
    {
        LedgerTotals sums{std::move(analysis)};
        for (const auto &[windows, set] : std::views::zip(sums.analysis.sets, sets))
            sums.sets.push_back(
                {windows.get(), getRows(set.aggregated->ledger, set.choice), getGpuTimes(*set.aggregated, set.choice)});
        for (const NamedPivot &named : sums.analysis.recipe.pivots) {
            const ChosenSet &set =
                sets[std::ranges::find(sums.sets, &sums.analysis.set(named.in), &LedgerTotals::Set::windows) -
                     sums.sets.begin()];
            const auto table = set.aggregated->pivots.find(named.name);
            sums.pivots.push_back(table == set.aggregated->pivots.end() ? std::vector<PivotRow>()
                                                                        : getRows(table->second, set.choice));
            sortRows(m_activityTable, getDimensions(m_activityTable, named.by), sums.pivots.back());
        }
        return sums;
    }

private:
    LabelId remapLabel(Dimension dimension, LabelId label, const GraphIdRemap &moves)
    {
        const auto key = m_activityTable.unitKeys.find(label);
        if (!holdsGraphPositions(dimension) || key == m_activityTable.unitKeys.end())
            return label;
        const GraphPosition position = remapPosition(key->second.graphPosition, moves);
        return m_labels->intern(dimension == Dimension::Unit
                                    ? formatGraphUnit(position, m_activityTable.labels[key->second.name])
                                    : formatGraphPosition(position));
    }

    std::vector<PivotRow> getRows(const PartialLedger::Table &table, SteadyChoice choice)
    {
        std::vector<std::optional<Total>> totals(table.keys.rows.size());
        for (std::size_t step = choice.skip; step < table.steps.size() && step - choice.skip < choice.take; ++step) {
            for (const WindowedPivot::Entry &entry : table.steps[step])
                totals[entry.key] = totals[entry.key].value_or(Total()) += entry.total;
        }
        const std::vector<Dimension> by = getDimensions(m_activityTable, table.by);
        RowsByKey rows;
        for (std::size_t slot = 0; slot < totals.size(); ++slot) {
            if (!totals[slot])
                continue;
            PivotKey key = table.keys.rows[slot].key;
            const GraphIdRemap &moves = m_moves[indexOf(key.back())];
            key.pop_back();
            for (std::size_t index = 0; index < by.size(); ++index) {
                if (by[index] == Dimension::Window)
                    key[index] = static_cast<LabelId>(indexOf(key[index]) - choice.skip);
                else if (!moves.empty())
                    key[index] = remapLabel(by[index], key[index], moves);
            }
            rows.rows[rows.findOrInsertIndex(key)].total += *totals[slot];
        }
        return std::move(rows.rows);
    }

    [[nodiscard]] std::vector<GpuTime> getGpuTimes(const PartialLedger::Set &set, SteadyChoice choice) const
    {
        std::vector<GpuTime> times(m_activityTable.roles.size());
        const auto isChosen = [&](WindowId step) {
            return indexOf(step) >= choice.skip && indexOf(step) - choice.skip < choice.take;
        };
        for (const auto &[key, time] : set.times) {
            const auto &[role, windowIds] = key;
            for (std::size_t index = 0; index < times.size(); ++index) {
                if ((role.empty() || role == m_activityTable.roles[index]) &&
                    (windowIds.empty() || std::ranges::any_of(windowIds, isChosen)))
                    times[index] += time;
            }
        }
        return times;
    }

    const ActivityTable &m_activityTable;
    StringPool<LabelId> *m_labels = nullptr;
    std::vector<GraphIdRemap> m_moves;
};

std::vector<ChosenSet> chooseSets(const PartialLedger &part, const Trace &trace, const Recipe &recipe, bool withSteady)
{
    std::vector<ChosenSet> sets;
    const auto add = [&](const WindowSpec &spec) -> WindowSet & {
        const auto aggregated = part.sets.find(spec.name);
        if (aggregated == part.sets.end())
            throw InputError(std::format("the parts lack the window set '{}' of their own recipe", spec.name));
        return sets
            .emplace_back(ChosenSet{describeWindows(trace, spec, aggregated->second.markers), &aggregated->second})
            .windows;
    };
    for (const WindowSpec &spec : recipe.windows)
        add(spec);
    if (!recipe.findWindows(measuredSet))
        add(makeTimeWindows(trace, std::string(measuredSet), {part.whole.isEmpty() ? trace.span : part.whole})).how =
            "the whole capture";
    if (withSteady) {
        const StepSource &source = *part.stepSource;
        const PartialLedger::Set &aggregated = part.candidates.at(source.name);
        const SteadyChoice choice = chooseSteady(aggregated.steps, source);
        const WindowSet all = describeWindows(trace, source.getSpec(trace), aggregated.markers);
        sets.push_back({sliceSteady(all, source, choice), &aggregated, choice});
    }
    std::ranges::sort(sets, {}, [](const ChosenSet &set) {
        const std::string &name = set.windows.spec.name;
        return std::tuple(name != measuredSet, name != steadySet, name);
    });
    return sets;
}

} // namespace

Trace getTraceMetadata(const PartialLedger &part)
{
    Trace trace{
        .sources = part.metadata.sources, .notes = part.metadata.notes, .sessionStart = part.metadata.sessionStart};
    std::ranges::stable_sort(trace.sources, {},
                             [](const Source &source) { return std::pair(!source.rank, source.rank); });
    trace.span = TimeRange::empty();
    for (const PartialLedger::RankMetadata &metadata : sortByNumber(part.ranks)) {
        Rank &rank = trace.ranks.emplace_back();
        rank.number = metadata.number;
        rank.worldSize = metadata.worldSize;
        rank.isSummary = metadata.isSummary;
        rank.captures = metadata.captures;
        rank.health = metadata.health;
        for (const TimeRange capture : metadata.captures)
            trace.span.extendTo(capture);
    }
    if (trace.span.isEmpty())
        trace.span = {};
    return trace;
}

MergeLimitations findMergeLimitations(const PartialLedger &part, const Recipe &recipe)
{
    MergeLimitations limitations;
    if (part.stepSource)
        limitations.steady = explainMissingSteady(part, limitations);
    const auto moves = computeGraphRemaps(part);
    const auto mayPickGraphs = [](const NamedPivot &named) {
        return std::ranges::any_of(named.where, [](const auto &filter) {
            return (filter.first == "unit" || filter.first == "graph_position") &&
                   filter.second.text().find_first_of("0123456789") != std::string::npos;
        });
    };
    if (!moves)
        limitations.graphs = "a truncated graph replay was matched to different graphs on different ranks";
    else if (std::ranges::any_of(recipe.pivots, mayPickGraphs) && !std::ranges::all_of(*moves, &GraphIdRemap::empty))
        limitations.graphs = "a pivot picks units by number, and each rank alone gives its graphs other numbers";
    return limitations;
}

LedgerTotals finalizeLedger(PartialLedger part, Recipe recipe)
{
    const MergeLimitations limitations = findMergeLimitations(part, recipe);
    const auto trace = std::make_shared<const Trace>(getTraceMetadata(part));
    recipe.rebase(trace->origin());
    std::vector<ChosenSet> sets = chooseSets(part, *trace, recipe, part.stepSource && limitations.steady.empty());
    std::vector<std::string> &warnings = sets.back().windows.warnings;
    std::ranges::copy(part.evidenceWarnings, std::back_inserter(warnings));
    if (!limitations.steady.empty()) {
        warnings.push_back(std::format("'steady' is left out: {}. Define it in the recipe, and make the parts again.",
                                       limitations.steady));
        std::erase_if(recipe.pivots, [](const NamedPivot &named) { return named.in == steadySet; });
        recipe.proposeSteady = false;
    }
    if (!limitations.graphs.empty())
        warnings.push_back(std::format("Graph numbers may differ from those of a single run: {}. Totals are right.",
                                       limitations.graphs));

    const auto activityTable = std::make_shared<ActivityTable>();
    activityTable->trace = trace;
    activityTable->labels = std::move(part.labels);
    activityTable->unitKeys = std::move(part.unitKeys);
    activityTable->dimensions = listDimensionNames(recipe.rules);
    activityTable->roles = part.roles;
    activityTable->evidence = std::make_shared<const Evidence>();
    Analysis analysis{.trace = trace, .recipe = std::move(recipe), .activityTable = activityTable};
    for (const ChosenSet &set : sets)
        analysis.sets.push_back(std::make_shared<const WindowSet>(set.windows));
    return LedgerFinalizer(*activityTable,
                           computeGraphRemaps(part).value_or(std::vector<GraphIdRemap>(part.signatureTables.size())))
        .finalize(std::move(analysis), sets);
}

LedgerTotals computeLedgerTotals(const Analysis &analysis)
{
    const std::vector<PartialLedger::Set> aggregates = aggregateSets(analysis);
    const auto select = [](const PartialLedger::Set &set) { return ChosenSet{.aggregated = &set}; };
    return LedgerFinalizer(*analysis.activityTable)
        .finalize(analysis, aggregates | std::views::transform(select) | std::ranges::to<std::vector>());
}

} // namespace warptally
