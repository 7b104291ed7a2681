#pragma once

#include "model/base/paths.h"
#include "model/base/progress.h"
#include "model/trace/trace.h"

namespace warptally {

/// The files were not recorded together, so adding them up would mean nothing.
struct SeveralRuns : UsageError {
    struct Run {
        std::string description;
        Paths files;
    };

    explicit SeveralRuns(std::vector<Run> found);

    std::vector<Run> runs;
};

/// Loads files, and directories of files, as the ranks of one run. A file that cannot be read is noted in the trace's
/// sources. Throws InputError if none can be read, SeveralRuns, or Cancelled.
Trace loadTrace(const Paths &paths, Progress &progress);

} // namespace warptally
