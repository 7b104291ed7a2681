#pragma once

#include "model/sql/sql_tables.h"

namespace warptally {

struct RowLocation {
    std::uint32_t part = 0;
    Row row = 0;
};

/// Sorts rows by a column of labels, in SQLite's order, and keeps the order of equal ones. It counts instead of
/// comparing, which makes it many times faster than the sort with which SQLite begins a `GROUP BY`.
void sortByLabel(std::vector<RowLocation> &locations, const SqlTable &table, const SqlTable::Column &column,
                 bool descending);

} // namespace warptally
