#include "model/items/filter_state.h"

#include <ranges>

namespace warptally {
namespace {

const std::vector<std::string> &getDefaultDimensions()
{
    static const std::vector<std::string> dimensions{"family", "unit", "kernel"};
    return dimensions;
}

} // namespace

bool isValidPath(const Analysis &analysis, const TilePath &path)
{
    return std::ranges::all_of(path, [&](const PathStep &step) {
        const auto dimension = analysis.activityTable->findDimension(step.dimension);
        return step.activities || (dimension && analysis.activityTable->findLabel(*dimension, step.label));
    });
}

FilterState::FilterState(Document &document) : m_document(document), m_dimensions(getDefaultDimensions()) {}

void FilterState::reset()
{
    m_activityFilter.windowSet = m_document.analysis().findSet(steadySet) ? steadySet : measuredSet;
    m_activityFilter.ranks.clear();
    m_awaitedSet.clear();
    m_drillDownPath.clear();
    m_activityFilter.only.reset();
    m_activityFilter.focusedTile.clear();
    m_activityFilter.hiddenTiles.clear();
    // Work that was recorded without its kernels is shown in their position.
    const std::string optionalKinds[] = {std::string(getKindName(SliceKind::Graph)),
                                         std::string(getKindName(SliceKind::Collective))};
    std::erase_if(m_activityFilter.kinds,
                  [&](const std::string &kind) { return std::ranges::contains(optionalKinds, kind); });
    if (m_activityFilter.kinds.empty())
        m_activityFilter.kinds = ActivityFilter().kinds;
    for (const std::string &kind : optionalKinds) {
        if (hasActivitiesOfKind(*m_document.analysis().activityTable, kind))
            m_activityFilter.kinds.push_back(kind);
    }
    m_setNames.clear();
}

void FilterState::followAnalysis()
{
    const Analysis &analysis = m_document.analysis();
    if (analysis.findSet(m_awaitedSet))
        m_activityFilter.windowSet = std::exchange(m_awaitedSet, {});
    const auto getName = [](const auto &set) { return set->spec.name; };
    const auto previousNames =
        std::exchange(m_setNames, analysis.sets | std::views::transform(getName) | std::ranges::to<std::vector>());
    if (!analysis.findSet(m_activityFilter.windowSet)) {
        // A set that appears as the active one goes is that set renamed, by an edit or by undoing one.
        const auto renamed = std::ranges::find_if(
            m_setNames, [&](const std::string &name) { return !std::ranges::contains(previousNames, name); });
        m_activityFilter.windowSet = renamed == m_setNames.end() ? measuredSet : *renamed;
    }
    const auto isGone = [&](const std::string &name) { return !analysis.activityTable->findDimension(name); };
    if (std::ranges::any_of(m_dimensions, isGone)) {
        m_dimensions = getDefaultDimensions();
        m_drillDownPath.clear();
        Q_EMIT dimensionsChanged();
    }
    if (!isValidPath(analysis, m_drillDownPath))
        m_drillDownPath.clear();
    if (!isValidPath(analysis, m_activityFilter.focusedTile))
        m_activityFilter.focusedTile.clear();
    std::erase_if(m_activityFilter.hiddenTiles, [&](const TilePath &path) { return !isValidPath(analysis, path); });
    Q_EMIT windowsChanged();
    Q_EMIT breakdownChanged();
}

void FilterState::setActivityFilter(ActivityFilter activityFilter)
{
    if (activityFilter == m_activityFilter)
        return;
    // A menu may have copied the filter before the path was computed.
    activityFilter.only = m_activityFilter.only;
    std::swap(m_activityFilter, activityFilter);
    if (m_activityFilter.windowSet != activityFilter.windowSet)
        Q_EMIT windowsChanged();
    Q_EMIT breakdownChanged();
}

void FilterState::setActivityMask(std::shared_ptr<const ActivityFlags> mask)
{
    std::swap(m_activityFilter.only, mask);
    if (m_activityFilter.only != mask)
        Q_EMIT breakdownChanged();
}

void FilterState::setWindowSet(const std::string &name)
{
    m_awaitedSet = m_document.analysis().findSet(name) ? "" : name;
    ActivityFilter activityFilter = m_activityFilter;
    activityFilter.windowSet = name;
    if (m_awaitedSet.empty())
        setActivityFilter(std::move(activityFilter));
}

void FilterState::setDimensions(std::vector<std::string> dimensions)
{
    if (dimensions.empty() || dimensions == m_dimensions)
        return;
    m_dimensions = std::move(dimensions);
    m_drillDownPath.clear();
    Q_EMIT dimensionsChanged();
    Q_EMIT breakdownChanged();
}

void FilterState::setDrillDownPath(TilePath drillDownPath)
{
    drillDownPath.resize(std::min(drillDownPath.size(), m_dimensions.size() - 1));
    if (drillDownPath == m_drillDownPath)
        return;
    m_drillDownPath = std::move(drillDownPath);
    Q_EMIT breakdownChanged();
}

} // namespace warptally
