#pragma once

#include "model/trace/rank_builder.h"

namespace warptally {

/// Finds each backward operator's forward one, by the profiler's flows or else by sequence number.
absl::flat_hash_map<SliceRef, SliceRef> matchForwardOps(const RankBuilder &builder);

} // namespace warptally
