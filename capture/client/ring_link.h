#pragma once

#include "capture/client/agent_link.h"
#include "capture/client/step_monitor.h"
#include "capture/client/window_files.h"

#include <climits>

namespace warptally::capture {

// How `attach` and the window reach the `capture --ring` that holds a job's records: one request and one reply on each
// connection.

using PathText = wire::FixedText<PATH_MAX>;

struct RingRequest {
    enum class Kind : std::uint32_t { Status, Save };

    std::uint32_t version = wire::version;
    Kind kind = Kind::Status;
    /// Absolute; empty for the ring buffer's own.
    PathText directory;
};

struct RingReply {
    struct Step {
        Ns duration = 0;
        bool hasTrigger = false;
    };

    Ns length = 0;
    std::uint32_t stepCount = 0;
    std::array<Step, StepMonitor::historyLength> steps;

    // Of the window that was saved last; `name` is empty if there is none.
    wire::FixedText<32> name;
    PathText directory;
    TimeRange span = TimeRange::empty();
    std::int64_t activityCount = 0;
    bool isComplete = true;
    wire::FixedText<1024> errorMessage;
};

std::string getRingSocketPath(const std::string &launch);

/// Nothing if `process` has no ring buffer, or that does not answer.
std::optional<RingReply> queryRingBuffer(const Process &process);

struct SavedRing {
    SavedWindow window;
    TimeRange span = TimeRange::empty();
};

/// Triggers the ring buffer of each launch among `processes`, and waits for the files. Nothing if none has one.
std::optional<SavedRing> saveRingBuffers(const std::vector<Process> &processes, const std::filesystem::path &directory);

} // namespace warptally::capture
