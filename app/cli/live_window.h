#pragma once

// What `capture` and `attach` share: how a window is asked for, waited for and reported.

#include "capture/client/recording.h"
#include "capture/client/window_files.h"

#include <CLI/App.hpp>

#include <csignal>
#include <filesystem>

namespace warptally::cli {

struct WindowOptions {
    std::string directory;
    std::optional<std::string> duration;
    std::optional<std::string> range;
    std::int64_t skip = 0;
    std::int64_t count = 1;
    bool storesArguments = false;

    void addTo(CLI::App &command);
    /// Throws UsageError.
    [[nodiscard]] capture::WindowPlan plan() const;
};

/// Throws UsageError.
Ns lengthOption(const std::string &text, std::string_view option);

/// Holds back the given signals, so that they can be waited for. Make it before any thread.
class SignalQueue
{
public:
    explicit SignalQueue(std::initializer_list<int> signals);
    [[nodiscard]] std::optional<siginfo_t> waitFor(std::chrono::milliseconds longest) const;

private:
    sigset_t m_signals{};
};

/// Prints its warnings and files, and returns the exit status.
int reportSavedWindow(const capture::SavedWindow &saved);

/// Saves a drained recording, tells what there is to tell, and returns the exit status.
int saveAndReport(const capture::Recording &recording, const std::filesystem::path &directory);

} // namespace warptally::cli
