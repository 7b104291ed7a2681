#include "model/table/activity_filter.h"

#include "model/base/text.h"

namespace warptally {

std::vector<LabelFilter> ExportScope::getFilters() const
{
    std::vector<LabelFilter> filters;
    if (!activityFilter.ranks.empty()) {
        const std::string ranks = joinText(activityFilter.ranks, "|");
        filters.push_back(
            {"rank", Pattern(activityFilter.ranks.size() == 1 ? '^' + ranks + '$' : "^(" + ranks + ")$")});
    }
    for (const PathStep &step : drillDownPath)
        filters.push_back({step.dimension, Pattern('^' + Pattern::escape(step.label) + '$')});
    return filters;
}

} // namespace warptally
