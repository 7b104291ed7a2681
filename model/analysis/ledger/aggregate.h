#pragma once

#include "model/analysis/analysis.h"
#include "model/analysis/ledger/partial_ledger.h"

namespace warptally {

/// The part of a trace with one rank. `steps` is a source of steps to aggregate besides those that the rank itself
/// shows.
PartialLedger aggregateRank(Trace trace, Recipe recipe, std::span<const FamilyRule> builtInFamilies,
                            const std::optional<StepSource> &steps, const Progress &progress);

/// The aggregate of each of the analysis's window sets, over all of its ranks.
std::vector<PartialLedger::Set> aggregateSets(const Analysis &analysis);

} // namespace warptally
