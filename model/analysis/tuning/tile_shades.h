#pragma once

#include "model/analysis/breakdown.h"

namespace warptally {

enum class Shading { Family, Coverage, Bottleneck };

/// Puts each tile's profile status or verdict, whichever has most of its time, in the place of its family.
void shadeTiles(const Analysis &analysis, const ActivityFilter &activityFilter, Shading shading, Breakdown &breakdown,
                const Progress &progress);

} // namespace warptally
