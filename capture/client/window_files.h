#pragma once

#include "capture/client/rank_capture.h"

#include <filesystem>

namespace warptally::capture {

struct SavedWindow {
    /// "window3": how its files' names begin.
    std::string name;
    /// One for each process that used a GPU.
    std::vector<std::filesystem::path> files;
    std::int64_t activities = 0;
    bool isComplete = true;
    /// Each begins with the process that it concerns.
    std::vector<std::string> warnings;
};

/// Where the windows of a launch go, unless the user says: the same directory each time, so that they open together.
std::filesystem::path getDefaultDirectory(const std::string &launch, pid_t pid);

/// Throws OutputError unless `directory` can be made and written to. It makes nothing.
void checkDirectory(const std::filesystem::path &directory);

/// Writes `windowN-rankR.json.gz`, with an N that none of these ranks has in `directory` yet. Throws OutputError.
SavedWindow saveWindow(const std::vector<RankCapture> &ranks, const std::filesystem::path &directory);

} // namespace warptally::capture
