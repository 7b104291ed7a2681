#pragma once

#include "model/analysis/analysis.h"
#include "model/table/activity_table.h"

namespace warptally {

/// Writes a trace-event file for each rank into `directory`, with the windows' activities, the host slices around their
/// launches and the contexts that they borrow, so that the cut's ledger equals the windows'. Returns the files.
/// Throws OutputError, leaving nothing behind, if a file is in the way or cannot be written.
std::vector<std::filesystem::path> exportTraceSubset(const ActivityTable &activityTable, const WindowSet &windows,
                                                     const std::filesystem::path &directory, const Progress &progress);

} // namespace warptally
