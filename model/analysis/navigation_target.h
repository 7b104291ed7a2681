#pragma once

#include "model/table/activity_filter.h"

#include <variant>

namespace warptally {

/// A span on one rank's own clock.
struct RankSpan {
    RankId rank{};
    TimeRange span;
};

/// Where a row leads: a slice, a span of the trace's clock or of a rank's, or a tile.
using NavigationTarget = std::variant<std::monostate, EventRef, TimeRange, RankSpan, TilePath>;

} // namespace warptally
