#pragma once

#include "model/table/activity_table.h"

namespace warptally {

/// GPU time along a span, by family.
struct Overview {
    struct Family {
        std::string name;
        /// For each bin, the family's sum over the bin's length and the number of ranks.
        std::vector<double> load;
    };

    TimeRange span;
    /// The family with most time first.
    std::vector<Family> families;
};

Overview buildOverview(const ActivityTable &activityTable, TimeRange span, std::size_t binCount);

} // namespace warptally
