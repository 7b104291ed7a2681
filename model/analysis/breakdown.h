#pragma once

#include "model/analysis/analysis.h"
#include "model/table/activity_filter.h"
#include "model/table/pivot.h"

namespace warptally {

/// A filter and a path, resolved against an analysis.
struct ResolvedFilter {
    /// Throws UsageError if the analysis lacks the set or a dimension.
    ResolvedFilter(const Analysis &analysis, const ActivityFilter &activityFilter, const TilePath &path);

    const ActivityTable &activityTable;
    const WindowSet &windows;
    std::vector<DimensionFilter> where;
    /// What totals are divided by to be shown.
    std::int64_t divisor = 1;
};

/// `analysis` with only the activities that `scope` shows, for an export.
Analysis applyExportScope(const Analysis &analysis, const ExportScope &scope);

/// One tile of the treemap and row of the table, or a group of them.
struct Tile {
    TilePath path;
    Total total;
    /// The family with most time in it.
    std::string family;
    /// Longest first, ties by name.
    std::vector<Tile> children;
};

struct Breakdown {
    /// Of the root's children, and of theirs.
    std::vector<std::string> dimensions;
    Tile root;
    /// Of everything that passes the filter, before any drill-down.
    Total whole;
    std::int64_t divisor = 1;
    /// Longest first.
    std::vector<std::pair<std::string, Total>> families;

    [[nodiscard]] Ns shown(Ns time) const { return divideTime(time, divisor); }
};

/// The two levels of `dimensions` that follow those which `drillDownPath` has fixed.
Breakdown breakDown(const Analysis &analysis, const ActivityFilter &activityFilter,
                    const std::vector<std::string> &dimensions, const TilePath &drillDownPath);

} // namespace warptally
