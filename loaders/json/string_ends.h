#pragma once

#include "loaders/json/event_boundaries.h"

#include <vector>

namespace warptally {

/// What a JSON value is a part of.
enum class ParentKind { Event, Root, Object, Array };

struct StringEnds {
    /// Offsets of quotes, the likeliest first.
    std::vector<std::size_t> quotes;
    /// How far the search went.
    std::size_t reached = 0;
    /// Whether the first lies outside all brackets in the text.
    bool hasSureEnd = false;
    /// Whether other events lay on the way.
    bool passedEvents = false;
};

/// Where a string whose writer escaped nothing may end: at a quote after which its holder could go on, and never
/// inside a later event. `open` is its first quote. With `onlyLikeliest`, the others may be left out.
StringEnds findStringEnds(Lookahead &text, std::size_t open, ParentKind parentKind, bool onlyLikeliest);

} // namespace warptally
