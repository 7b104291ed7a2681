#pragma once

#include "model/analysis/ledger/ledger_totals.h"
#include "model/analysis/ledger/partial_ledger.h"

namespace warptally {

/// What keeps a part of all ranks from giving the ledger that they would give together.
struct MergeLimitations {
    /// The source of steps that `steady` must come from, where not all ranks were aggregated by it.
    std::optional<StepSource> steps;
    /// Why `steady` cannot be computed, and why graphs cannot be numbered; each is empty if that can be done.
    std::string steady;
    std::string graphs;
};

/// The trace of the part's ranks, without their slices.
Trace getTraceMetadata(const PartialLedger &part);

/// `recipe` is the one that the part was made with.
MergeLimitations findMergeLimitations(const PartialLedger &part, const Recipe &recipe);

/// What falls short is left out, or left as each rank has it, with a warning. Throws UsageError as `analyse` does.
LedgerTotals finalizeLedger(PartialLedger part, Recipe recipe);

/// The same for ranks that are in memory, and were attributed together.
LedgerTotals computeLedgerTotals(const Analysis &analysis);

} // namespace warptally
