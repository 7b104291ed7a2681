#pragma once

#include "model/trace/rank.h"

namespace warptally {

/// Finds the operators, modules and ranges around each launch, and what launches from helper threads borrow.
void resolveContexts(Rank &rank);

/// For each context, the innermost module, or range of the user's own, in it.
IdVector<ContextId, ContextId> findInnermostNamedScopes(const Rank &rank);

} // namespace warptally
