#include "model/reports/named_pivots.h"

#include "model/analysis/ledger/ledger_totals.h"
#include "model/base/text.h"

#include <format>

namespace warptally {

Report buildNamedPivotsReport(const Analysis &analysis)
{
    return buildNamedPivotsReport(analysis, runNamedPivots(analysis));
}

Report buildNamedPivotsReport(const Analysis &analysis, const std::vector<std::vector<PivotRow>> &pivots)
{
    Report report;
    for (const NamedPivot &named : analysis.recipe.pivots) {
        const std::vector<Dimension> by = getDimensions(*analysis.activityTable, named.by);
        const std::vector<PivotRow> &rows = pivots[report.tables.size()];
        ReportTable &table = report.tables.emplace_back(ReportTable{named.name, {std::from_range, named.by}});
        table.columns.insert(table.columns.end(), {"Count", "Sum", "Mean"});
        Total total;
        for (const PivotRow &row : rows) {
            ReportTable::Entry &entry = table.rows.emplace_back();
            TilePath path;
            for (std::size_t index = 0; index < by.size(); ++index) {
                path.push_back({named.by[index], analysis.activityTable->text(by[index], row.key[index])});
                entry.cells.emplace_back(path.back().label);
                entry.color = by[index] == Dimension::Family ? path.back().label : entry.color;
            }
            entry.cells.insert(entry.cells.end(), {cell::Count{double(row.total.count)}, cell::Time{row.total.ns},
                                                   cell::Time{row.total.mean()}});
            // A tile cannot hold a pattern, so it would stand for more than the row does.
            if (named.where.empty())
                entry.target = std::move(path);
            total += row.total;
        }
        report.summary.push_back(std::format("{}: {} sum in {}, {}.", named.name, formatShortTime(total.ns), named.in,
                                             formatCount(std::ssize(rows), "row")));
    }
    return report;
}

} // namespace warptally
