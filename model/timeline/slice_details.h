#pragma once

#include "model/table/activity_table.h"

namespace warptally {

struct Detail {
    std::string key;
    std::string value;
    /// Another slice that the value names.
    std::optional<EventRef> link;
};

/// All that is known of a slice: its times and labels, the slices that led to it, and every argument.
std::vector<Detail> describeSlice(const ActivityTable &activityTable, EventRef event);

} // namespace warptally
