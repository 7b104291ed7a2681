#include "capture/client/window_files.h"

#include "capture/client/trace_json.h"
#include "model/base/errors.h"

#include <absl/strings/ascii.h>
#include <tbb/parallel_for.h>

#include <unistd.h>

#include <format>

namespace warptally::capture {
namespace {

namespace fs = std::filesystem;

fs::path getFilePath(const fs::path &directory, const std::string &name, const RankCapture &window, bool rankIsShared)
{
    const std::string pid = rankIsShared ? std::format("-pid{}", window.process.pid) : "";
    return directory / std::format("{}-rank{}{}.json.gz", name, window.rank, pid);
}

} // namespace

fs::path getDefaultDirectory(const std::string &launch, pid_t pid)
{
    const bool isPlain = std::ranges::all_of(launch, [](char c) { return absl::ascii_isalnum(c) || c == '-'; });
    return "warptally-" + (isPlain && !launch.empty() ? launch : std::to_string(pid));
}

void checkDirectory(const fs::path &directory)
{
    std::error_code error;
    fs::path existing = fs::absolute(directory, error);
    while (!fs::exists(existing, error) && existing.has_relative_path())
        existing = existing.parent_path();
    errno = ENOTDIR;
    if (!fs::is_directory(existing, error) || ::access(existing.c_str(), W_OK | X_OK) != 0)
        throw OutputError(std::format("cannot write to {}: {}", directory.string(), std::strerror(errno)));
}

SavedWindow saveWindow(const std::vector<RankCapture> &ranks, const fs::path &directory)
{
    std::vector<WindowEvents> events(ranks.size());
    tbb::parallel_for(std::size_t{0}, ranks.size(),
                      [&](std::size_t index) { events[index] = selectEvents(ranks[index]); });

    SavedWindow saved;
    std::vector<std::size_t> busy;
    std::map<int, int> claims;
    for (std::size_t index = 0; index < ranks.size(); ++index) {
        const Process &process = ranks[index].process;
        std::vector<std::string> warnings = collectWarnings(ranks[index], events[index]);
        if (!ranks[index].isComplete())
            warnings.insert(warnings.begin(), "the window is incomplete: " + ranks[index].explanation);
        if (events[index].hasGpuWork()) {
            busy.push_back(index);
            ++claims[ranks[index].rank];
            saved.activities += std::ssize(events[index].activities);
            saved.isComplete &= ranks[index].isComplete();
        } else if (ranks[index].devices.size() + process.devices.size() > 0 || ranks.size() == 1) {
            warnings.emplace_back("no GPU work was launched in the window");
        } else {
            continue; // A helper, such as torchrun or a data loader.
        }
        for (const std::string &warning : warnings)
            saved.warnings.push_back(std::format("{}: {}", process.title(), warning));
    }
    if (busy.empty())
        return saved;

    std::error_code error;
    fs::create_directories(directory, error);
    const auto exists = [&](const fs::path &file) { return fs::exists(fs::symlink_status(file, error)); };
    for (int number = 1; saved.files.empty() || std::ranges::any_of(saved.files, exists); ++number) {
        saved.name = std::format("window{}", number);
        saved.files.clear();
        for (const std::size_t index : busy)
            saved.files.push_back(getFilePath(directory, saved.name, ranks[index], claims[ranks[index].rank] > 1));
    }
    tbb::parallel_for(std::size_t{0}, busy.size(), [&](std::size_t file) {
        writeTraceJson(saved.files[file], ranks[busy[file]], events[busy[file]]);
    });
    return saved;
}

} // namespace warptally::capture
