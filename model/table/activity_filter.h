#pragma once

#include "model/table/window_set.h"

namespace warptally {

/// A dimension and one of its values, by name, so that it outlasts an edit of the recipe.
struct PathStep {
    std::string dimension;
    std::string label;
    /// If it is set, these are the step's activities, and the texts only describe them: a node of the model tree.
    std::shared_ptr<const ActivityFlags> activities;

    bool operator==(const PathStep &) const = default;
};
using TilePath = std::vector<PathStep>;

/// Which activities the treemap and tables show, and how they count them.
struct ActivityFilter {
    std::string windowSet{measuredSet};
    /// All, if empty.
    std::vector<int> ranks;
    std::vector<std::string> kinds{"kernel"};
    /// Values are means for one window and rank, not totals.
    bool perWindowAndRank = false;
    /// If there are any, only the flagged activities count.
    std::shared_ptr<const ActivityFlags> only;
    /// If it is not empty, only this tile counts.
    TilePath focusedTile;
    std::vector<TilePath> hiddenTiles;

    bool operator==(const ActivityFilter &) const = default;
};

/// What the treemap shows, for an export of the same.
struct ExportScope {
    ActivityFilter activityFilter;
    TilePath drillDownPath;

    /// The ranks and the drill-down path, as `--where` would state them. The ledger keeps kinds apart by itself.
    [[nodiscard]] std::vector<LabelFilter> getFilters() const;
};

} // namespace warptally
