#pragma once

#include "model/trace/rank_builder.h"

#include <span>

namespace warptally {

/// Binds each flow's ends to the slices of the given kinds that they lie in. Unpaired ends are passed over.
std::vector<Flow> bindFlows(const RankBuilder &builder, std::span<const FlowPoint> points, SliceKind from,
                            SliceKind to);

/// Binds `otherFlows` to the innermost slices, of any kind, that they lie in.
std::vector<Flow> resolveFlows(const RankBuilder &builder);

} // namespace warptally
