#pragma once

#include "model/table/activity_table.h"

namespace warptally {

/// When one layer ran on the GPU.
struct LayerInterval {
    TimeRange span;
    std::int32_t layer = 0;
    /// The name of its repeated node, in `LayerIntervals::names`.
    std::uint16_t name = 0;
    bool isBackward = false;
    bool isInferred = false;
};

struct LayerIntervals {
    /// In order; they do not overlap.
    std::vector<LayerInterval> intervals;
    std::vector<std::string> names;

    /// The first interval that ends after `time`.
    [[nodiscard]] auto findFrom(Ns time) const
    {
        return std::ranges::upper_bound(intervals, time, {},
                                        [](const LayerInterval &interval) { return interval.span.end; });
    }
    /// "Block 7", "layer 7 backward"
    [[nodiscard]] std::string formatTitle(const LayerInterval &interval) const;
};

/// Joins consecutive kernels of one layer. Communication is left out, since it may overlap with other layers.
LayerIntervals findLayerIntervals(const ActivityTable &activityTable, RankId id);

} // namespace warptally
