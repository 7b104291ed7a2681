#pragma once

#include "loaders/nsys/tables.h"

namespace warptally::nsys {

/// Follows each graph node back to the one it was cloned from, and notes what was open when that was captured.
/// The builder must be sorted.
GraphLineage traceLineage(const RankBuilder &builder, std::span<const NodeEvent> events);

} // namespace warptally::nsys
