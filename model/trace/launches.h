#pragma once

#include "model/trace/rank_builder.h"

namespace warptally {

/// Fills the rank's activities, launches and replays, and counts what has no partner.
void joinLaunches(RankBuilder &builder);

} // namespace warptally
