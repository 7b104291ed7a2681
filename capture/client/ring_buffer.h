#pragma once

#include "capture/client/recording.h"
#include "capture/client/ring_link.h"

#include <functional>
#include <future>

namespace warptally::capture {

struct RingOptions {
    Ns length = 0;
    /// A step that is this many percent over the running median is a trigger.
    std::optional<double> slowPercent;
    std::filesystem::path directory;
};

/// Saves the latest part of a recording when a trigger comes. No two saved windows overlap.
class RingBuffer
{
public:
    /// So that a threshold that is too low does not fill the disk.
    static constexpr int maxSlowTriggerCount = 20;
    /// How far the GPU may be behind the host before a window is saved without its last launches.
    static constexpr Ns maxGpuLag = 3 * second;
    using Reporter = std::function<void(const std::string &cause, const SavedWindow &)>;

    /// Listens for the requests of ring_link.h. Throws std::runtime_error.
    RingBuffer(RingOptions options, const std::string &launch, Reporter reporter);
    ~RingBuffer();
    RingBuffer(const RingBuffer &) = delete;

    /// What the recording must keep: a trigger is known only some time after its step.
    static Ns getRetention(Ns length) { return length + maxGpuLag + second; }

    /// Call it after each `Recording::poll`.
    void poll(const Recording &recording);
    /// Saves what is triggered from a drained recording, and waits for the files.
    void finish(const Recording &recording);

private:
    struct Trigger {
        std::string cause;
        /// In the slow step, or when the request came.
        Ns time = 0;
        Ns windowEnd = 0;
        std::filesystem::path directory;
        std::vector<wire::Channel> requesters;
    };

    void serveRequests();
    void findSlowSteps(std::vector<RankCapture> windows, Ns settledTime);
    void addTrigger(std::string cause, Ns time, const std::filesystem::path &directory);
    void startSaving(std::vector<RankCapture> windows, Ns settledTime);
    void finishSaving();
    void update(const Recording &recording, bool isFinal);
    [[nodiscard]] RingReply makeReply() const;

    RingOptions m_options;
    Reporter m_reporter;
    std::string m_socketPath;
    wire::Descriptor m_listener;
    std::vector<wire::Channel> m_clients;

    StepMonitor m_monitor;
    Ns m_lastStatusRequest = 0;
    Ns m_lastStepUpdate = 0;
    int m_slowTriggerCount = 0;
    std::deque<Ns> m_triggerTimes;

    std::deque<Trigger> m_pending;
    Trigger m_current;
    std::future<SavedWindow> m_saving;
    TimeRange m_savingSpan = TimeRange::empty();
    RingReply m_lastSaved;
    Ns m_savedUntil = 0;
};

} // namespace warptally::capture
