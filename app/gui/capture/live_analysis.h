#pragma once

// What the window shows during a capture and after it. Any thread may call these. `earlier` is what was open
// before, and has no trace if nothing was.

#include "app/gui/capture/recorder.h"
#include "model/analysis/analysis.h"
#include "model/session/session.h"
#include "model/timeline/timeline_index.h"

namespace warptally::gui {

struct ShownCapture : IndexedRun {
    /// The window set that covers the capture.
    std::string windowSetName{measuredSet};
    /// Only the latest part of a long recording is shown.
    bool isTail = false;
    /// It carries on the earlier analysis.
    bool isJoined = false;
};

/// Whether the analysis has a capture of that process.
bool holds(const Analysis &analysis, const capture::Process &process);

/// The recording so far, under the rules of `earlier` if that is of the same program. Nothing until a GPU has run.
std::optional<ShownCapture> showRecording(std::vector<capture::RankCapture> windows, const Analysis &earlier,
                                          Progress &progress);

/// The saved window as a new window set: added to `earlier` if that is of the same program, else by itself.
ShownCapture showSaved(const Recorder::Outcome &outcome, const Analysis &earlier, Progress &progress);

} // namespace warptally::gui
