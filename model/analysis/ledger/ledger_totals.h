#pragma once

#include "model/analysis/analysis.h"
#include "model/table/gpu_time.h"

namespace warptally {

/// What a ledger's rows are grouped by.
inline const std::vector<std::string> ledgerDimensions{"role", "kind", "unit", "kernel", "family", "method"};

/// All that a ledger shows. It is the same whether the ranks were in memory together, came one after another, or
/// were added up on many machines.
struct LedgerTotals {
    struct Set {
        const WindowSet *windows = nullptr;
        /// By `ledgerDimensions`, in no order.
        std::vector<PivotRow> rows;
        /// For each of the analysis's roles.
        std::vector<GpuTime> times;
    };

    /// It may be only metadata: labels, sources, health and the sets' spans, but no slice and no activity.
    Analysis analysis;
    std::vector<Set> sets;
    /// For each of the recipe's pivots.
    std::vector<std::vector<PivotRow>> pivots;
};

std::vector<PivotRow> runNamedPivot(const Analysis &analysis, const NamedPivot &named);
std::vector<std::vector<PivotRow>> runNamedPivots(const Analysis &analysis);

} // namespace warptally
