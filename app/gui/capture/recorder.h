#pragma once

#include "capture/client/recording.h"
#include "capture/client/window_files.h"

#include <QObject>

#include <thread>

namespace warptally::gui {

/// Takes one window at a time on a thread of its own. Destroying it ends the window and still saves it.
class Recorder : public QObject
{
    Q_OBJECT

public:
    using Snapshot = std::shared_ptr<const std::vector<capture::RankCapture>>;

    struct Outcome {
        /// It has no files if nothing was recorded.
        capture::SavedWindow saved;
        TimeRange span = TimeRange::empty();
        std::vector<capture::Process> processes;
        /// What kept processes out of the window, or the window off the disk.
        std::vector<std::string> errorMessages;
    };

    using QObject::QObject;

    /// Records the job of `pid` into `directory`. If it has a ring buffer, that is saved into its own directory.
    void start(pid_t pid, capture::WindowPlan plan, std::filesystem::path directory);
    void stop() { m_thread.request_stop(); }

Q_SIGNALS:
    /// Several times a second.
    void grew(const warptally::gui::Recorder::Snapshot &snapshot);
    /// The window has ended; its last records and its files are still to come.
    void stopped();
    void finished(const warptally::gui::Recorder::Outcome &outcome);

private:
    Outcome record(const std::stop_token &stop, pid_t pid, const capture::WindowPlan &plan,
                   const std::filesystem::path &directory);

    std::jthread m_thread;
};

} // namespace warptally::gui
