#include "model/analysis/analysis.h"

#include "model/analysis/critical_path.h"
#include "model/attribution/attribute.h"
#include "model/attribution/evidence/evidence.h"
#include "model/base/text.h"
#include "model/table/pivot.h"

#include <tbb/parallel_invoke.h>
#include <tbb/task_arena.h>

#include <format>
#include <mutex>
#include <ranges>

namespace warptally {
namespace {

using SharedSet = std::shared_ptr<const WindowSet>;

SharedSet resolveOrReuse(const Trace &trace, const WindowSpec &spec, const Analysis *previous)
{
    if (previous && previous->recipe.findWindows(spec.name) && *previous->recipe.findWindows(spec.name) == spec)
        return *std::ranges::find(previous->sets, spec, [](const SharedSet &set) { return set->spec; });
    return std::make_shared<const WindowSet>(resolveWindows(trace, spec));
}

void resolveSets(Analysis &analysis, const Analysis *previous)
{
    const Trace &trace = *analysis.trace;
    const Recipe &recipe = analysis.recipe;
    for (const WindowSpec &spec : recipe.windows)
        analysis.sets.push_back(resolveOrReuse(trace, spec, previous));

    if (!recipe.findWindows(measuredSet) && previous && !previous->recipe.findWindows(measuredSet)) {
        analysis.sets.push_back(previous->sets.front());
    } else if (!recipe.findWindows(measuredSet)) {
        WindowSet entireCapture = resolveWindows(trace, makeWholeCaptureSpec(trace));
        entireCapture.how = "the whole capture";
        analysis.sets.push_back(std::make_shared<const WindowSet>(std::move(entireCapture)));
    }

    analysis.detectedSteps = previous ? previous->detectedSteps : std::nullopt;
    if (recipe.proposeSteady && !recipe.findWindows(steadySet)) {
        if (!analysis.detectedSteps)
            analysis.detectedSteps = detectSteps(trace);
        if (analysis.detectedSteps->steady)
            analysis.sets.push_back(analysis.detectedSteps->steady);
    }
    std::ranges::sort(analysis.sets, {}, [](const SharedSet &set) {
        return std::tuple(set->spec.name != measuredSet, set->spec.name != steadySet, set->spec.name);
    });
}

/// Fails now, not at export, if a named pivot refers to what is not there.
void checkPivots(const Analysis &analysis)
{
    for (const NamedPivot &pivot : analysis.recipe.pivots) {
        try {
            std::ignore = analysis.set(pivot.in);
            for (const std::string &name : pivot.by)
                std::ignore = analysis.activityTable->dimension(name);
            for (const auto &[name, pattern] : pivot.where)
                std::ignore = analysis.activityTable->dimension(name);
        } catch (const UsageError &error) {
            throw UsageError(std::format("in the recipe's pivot '{}', {}", pivot.name, error.what()));
        }
    }
}

} // namespace

struct Analysis::Cache {
    /// Held while a result is computed. That runs isolated, or a waiting thread could take a task that needs the lock.
    std::mutex mutex;
    std::optional<Collectives> collectives;
    /// The latest, and its set.
    std::shared_ptr<const CriticalPath> criticalPath;
    SharedSet criticalPathSet;
};

const Collectives &Analysis::getCollectives(const Progress &progress) const
{
    const std::lock_guard lock(cache->mutex);
    if (!cache->collectives)
        tbb::this_task_arena::isolate([&] { cache->collectives = matchCollectives(*activityTable, progress); });
    return *cache->collectives;
}

std::shared_ptr<const CriticalPath> Analysis::getCriticalPath(const WindowSet &windows, const Progress &progress) const
{
    const Collectives &collectives = getCollectives(progress);
    const std::lock_guard lock(cache->mutex);
    if (cache->criticalPathSet.get() != &windows) {
        tbb::this_task_arena::isolate([&] {
            cache->criticalPath =
                std::make_shared<const CriticalPath>(findCriticalPath(*activityTable, collectives, windows, progress));
        });
        cache->criticalPathSet = *std::ranges::find(sets, &windows, &SharedSet::get);
    }
    return cache->criticalPath;
}

const WindowSet *Analysis::findSet(std::string_view name) const
{
    const auto found = std::ranges::find_if(sets, [&](const SharedSet &set) { return set->spec.name == name; });
    return found == sets.end() ? nullptr : found->get();
}

const WindowSet &Analysis::set(std::string_view name) const
{
    if (const WindowSet *found = findSet(name))
        return *found;
    if (name == steadySet && recipe.proposeSteady)
        throw UsageError("there is no window set 'steady': the trace shows no repeating steps, so define it yourself");
    const auto names = sets | std::views::transform([](const SharedSet &known) { return known->spec.name; });
    throw UsageError(std::format("there is no window set '{}'; choose from {}", name, joinText(names, ", ")));
}

std::string Analysis::label() const
{
    if (!recipe.label.empty())
        return recipe.label;
    const std::filesystem::path &first = trace->sources.front().path;
    if (trace->files().size() > 1)
        return first.parent_path().filename();
    std::string name = first.filename();
    for (const std::string_view suffix : {".gz", ".zst", ".sqlite", ".nsys-rep", ".csv", ".json", ".trace", ".pt"}) {
        if (name.ends_with(suffix) && name.size() > suffix.size())
            name.erase(name.size() - suffix.size());
    }
    return name;
}

Health Analysis::health() const
{
    Health health = assessHealth(*trace);
    for (const SharedSet &windows : sets) {
        for (const std::string &warning : windows->warnings)
            health.add({.kind = "windows", .what = warning});
    }
    for (Diagnostic &diagnostic : getEvidenceDiagnostics(*activityTable->evidence, activityTable->usedEvidence))
        health.add(std::move(diagnostic));
    return health;
}

Analysis analyse(std::shared_ptr<const Trace> trace, Recipe recipe, std::span<const FamilyRule> builtInFamilies,
                 const Progress &progress, const Analysis *previous)
{
    recipe.rebase(trace->origin());
    Analysis analysis{.trace = std::move(trace), .recipe = std::move(recipe)};
    tbb::parallel_invoke(
        [&] {
            analysis.activityTable = previous && previous->recipe.rules == analysis.recipe.rules &&
                                             previous->recipe.evidence == analysis.recipe.evidence
                                         ? previous->activityTable
                                         : std::make_shared<const ActivityTable>(
                                               attribute(analysis.trace, analysis.recipe, builtInFamilies, progress));
        },
        [&] { resolveSets(analysis, previous); });
    analysis.cache = previous && previous->activityTable == analysis.activityTable
                         ? previous->cache
                         : std::make_shared<Analysis::Cache>();
    checkPivots(analysis);
    return analysis;
}

Analysis filterAnalysis(Analysis analysis, std::vector<LabelFilter> filters, std::string_view setName,
                        std::shared_ptr<const ActivityFlags> criticalPath, TileFilter tiles)
{
    if (filters.empty() && !criticalPath && !tiles.shown)
        return analysis;
    const ActivityTable &activityTable = *analysis.activityTable;
    const bool usesWindow = std::ranges::contains(filters, "window", &LabelFilter::dimension);
    const WindowSet scope =
        usesWindow ? analysis.set(setName) : resolveWindows(*analysis.trace, makeWholeCaptureSpec(*analysis.trace));
    std::vector<DimensionFilter> where;
    where.reserve(filters.size() + 1);
    for (const LabelFilter &filter : filters)
        where.push_back(makeFilter(activityTable, scope, activityTable.dimension(filter.dimension), filter.pattern));
    if (tiles.shown)
        where.push_back({.flags = std::move(tiles.shown)});
    analysis.tileFilters = std::move(tiles.descriptions);
    analysis.isCriticalPathOnly = criticalPath != nullptr;
    if (criticalPath)
        where.push_back({.flags = std::move(criticalPath)});
    const auto selected = std::make_shared<ActivityFlags>();
    for (const RankId id : activityTable.ranks.ids()) {
        std::vector<bool> &flags = selected->emplace_back(analysis.trace->ranks[id].activities.size());
        for (const Row row : selectActivities(activityTable, scope, id, where))
            flags[row] = true;
    }
    for (SharedSet &set : analysis.sets)
        set = std::make_shared<const WindowSet>(applySelection(*set, selected));
    analysis.filters = std::move(filters);
    analysis.selected = selected;
    return analysis;
}

} // namespace warptally
