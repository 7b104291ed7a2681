#pragma once

#include "model/analysis/breakdown.h"

namespace warptally {

/// Durations, counted in bins whose edges grow by a constant factor.
struct Histogram {
    std::vector<double> edges;
    std::vector<std::int64_t> counts;
};

/// All that the unit pane says about one tile.
struct TileProfile {
    struct Entry {
        std::vector<std::string> labels;
        Total total;
    };

    struct NcuProfileEntry {
        const NcuKernelProfile *ncuProfile = nullptr;
        bool isExact = false;
        Total total;
    };

    TilePath path;
    Total total;
    Total whole;
    std::int64_t divisor = 1;
    /// By kernel and family; by operator and shape; by rank; by window; by method. Longest first.
    std::vector<Entry> kernels;
    std::vector<Entry> shapes;
    std::vector<Entry> ranks;
    std::vector<Entry> windows;
    std::vector<Entry> sources;
    std::vector<Entry> methods;
    /// Longest first. They point into `evidence`.
    std::vector<NcuProfileEntry> ncuProfiles;
    std::shared_ptr<const Evidence> evidence;
    Histogram durations;
    IdVector<RankId, std::vector<Row>> activities;
};

TileProfile profileTile(const Analysis &analysis, const ActivityFilter &activityFilter, const TilePath &path);

} // namespace warptally
