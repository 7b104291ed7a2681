#pragma once

#include "model/table/activity_table.h"
#include "model/table/window_set.h"

#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>

#include <span>

namespace warptally {

struct Total {
    std::int64_t count = 0;
    Ns ns = 0;

    Total &operator+=(Total other)
    {
        count += other.count;
        ns += other.ns;
        return *this;
    }

    [[nodiscard]] double getShareOf(Total whole) const { return whole.ns == 0 ? 0 : double(ns) / double(whole.ns); }
    [[nodiscard]] Ns mean() const { return count == 0 ? 0 : divideTime(ns, count); }
    bool operator==(const Total &) const = default;
};

/// Keeps the activities that have one of these labels; or else, if there are flags, those that are flagged.
struct DimensionFilter {
    Dimension dimension{};
    absl::flat_hash_set<LabelId> labels;
    std::shared_ptr<const ActivityFlags> flags;
};

DimensionFilter makeFilter(const ActivityTable &activityTable, Dimension dimension,
                           const std::vector<std::string> &texts);
DimensionFilter makeFilter(const ActivityTable &activityTable, const WindowSet &windows, Dimension dimension,
                           const Pattern &pattern);
DimensionFilter makeKernelFilter(const ActivityTable &activityTable);

using PivotKey = absl::InlinedVector<LabelId, 4>;

struct PivotRow {
    PivotKey key;
    Total total;
};

/// Rows that are found by their key.
struct RowsByKey {
    std::vector<PivotRow> rows;
    absl::flat_hash_map<PivotKey, std::uint32_t> indexByKey;

    /// The key's index in `rows`, where it is added if it is new.
    std::uint32_t findOrInsertIndex(const PivotKey &key)
    {
        const auto [found, isNew] = indexByKey.try_emplace(key, static_cast<std::uint32_t>(rows.size()));
        if (isNew)
            rows.emplace_back().key = key;
        return found->second;
    }
};

/// The rank's activities that belong to a window and pass every filter.
std::vector<Row> selectActivities(const ActivityTable &activityTable, const WindowSet &windows, RankId rank,
                                  std::span<const DimensionFilter> where);

/// Groups the selected activities and adds them up: the one function behind every view and report.
/// Rows come longest first, ties by name.
std::vector<PivotRow> pivot(const ActivityTable &activityTable, const WindowSet &windows,
                            const std::vector<Dimension> &by, const std::vector<DimensionFilter> &where);

/// The same rows in no order.
std::vector<PivotRow> computeUnsortedPivot(const ActivityTable &activityTable, const WindowSet &windows,
                                           const std::vector<Dimension> &by, const std::vector<DimensionFilter> &where);
void sortRows(const ActivityTable &activityTable, const std::vector<Dimension> &by, std::vector<PivotRow> &rows);

/// One rank's pivot, kept apart for each window.
struct WindowedPivot {
    struct Entry {
        /// An index in `keys`. It may recur in a window.
        std::uint32_t key = 0;
        Total total;
    };

    std::vector<PivotKey> keys;
    IdVector<WindowId, std::vector<Entry>> windows;
};

WindowedPivot computePivotByWindow(const ActivityTable &activityTable, const WindowSet &windows, RankId rank,
                                   const std::vector<Dimension> &by, const std::vector<DimensionFilter> &where);

/// The rows of a pivot, nested by their dimensions.
struct PivotNode {
    LabelId label{};
    Total total;
    /// Longest first, ties by name.
    std::vector<PivotNode> children;
};

PivotNode buildPivotTree(const ActivityTable &activityTable, const WindowSet &windows, const std::vector<Dimension> &by,
                         const std::vector<DimensionFilter> &where);

/// Rows with equal keys are added.
PivotNode nestRows(const ActivityTable &activityTable, const std::vector<Dimension> &by, std::vector<PivotRow> rows);

/// Both throw UsageError for an unknown dimension.
std::vector<Dimension> getDimensions(const ActivityTable &activityTable, const std::vector<std::string> &names);
std::vector<DimensionFilter> getFilters(const ActivityTable &activityTable, const WindowSet &windows,
                                        const NamedPivot &named);

} // namespace warptally
