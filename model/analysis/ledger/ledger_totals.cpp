#include "model/analysis/ledger/ledger_totals.h"

namespace warptally {

std::vector<PivotRow> runNamedPivot(const Analysis &analysis, const NamedPivot &named)
{
    const ActivityTable &activityTable = *analysis.activityTable;
    const WindowSet &windows = analysis.set(named.in);
    return pivot(activityTable, windows, getDimensions(activityTable, named.by),
                 getFilters(activityTable, windows, named));
}

std::vector<std::vector<PivotRow>> runNamedPivots(const Analysis &analysis)
{
    std::vector<std::vector<PivotRow>> pivots;
    pivots.reserve(analysis.recipe.pivots.size());
    for (const NamedPivot &named : analysis.recipe.pivots)
        pivots.push_back(runNamedPivot(analysis, named));
    return pivots;
}

} // namespace warptally
