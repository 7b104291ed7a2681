#pragma once

#include "capture/client/rank_capture.h"

#include <filesystem>

namespace warptally::capture {

/// Writes one rank's window in the dialect of PyTorch's profiler, with what that lacks under `warptally`.
void writeTraceJson(const std::filesystem::path &path, const RankCapture &window, const WindowEvents &events);

} // namespace warptally::capture
