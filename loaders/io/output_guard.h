#pragma once

#include <filesystem>

namespace warptally {

/// Throws UsageError if `path` is a file that may hold a recording: a trace or a profile in any format, an archive, or
/// other binary data. Warptally's own reports and pictures may be replaced.
void requireNotTrace(const std::filesystem::path &path);

} // namespace warptally
