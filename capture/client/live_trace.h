#pragma once

#include "capture/client/rank_capture.h"
#include "model/base/progress.h"
#include "model/trace/trace.h"

namespace warptally::capture {

/// Shortens the windows to their latest part that holds about `maxRecords` in all, so that showing them takes a
/// bounded time however long the recording runs. Returns whether anything was left out.
bool keepLatest(std::vector<RankCapture> &windows, std::size_t maxRecords);

/// The windows as a trace, without the detour through JSON.
/// Nothing if no GPU has run anything yet.
std::optional<Trace> buildLiveTrace(const std::vector<RankCapture> &windows, const Progress &progress);

} // namespace warptally::capture
