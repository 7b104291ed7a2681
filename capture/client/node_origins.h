#pragma once

#include "capture/client/rank_capture.h"

namespace warptally::capture {

/// The ranges, modules and source line in which each graph node of the window was captured.
GraphLineage getLineage(const RankCapture &window);

} // namespace warptally::capture
