#pragma once

#include "capture/client/spool_reader.h"

#include <chrono>
#include <list>

namespace warptally::capture {

/// How a window ends. With neither, it lasts until it is stopped.
struct WindowPlan {
    std::optional<Ns> duration;
    std::optional<RangeWindow> range;
    /// Keeps only about this much of the latest time, for a `RingBuffer`. The memory cap then shortens it.
    std::optional<Ns> retention;
    /// Arguments can hold secrets, so by default a capture names only the program.
    bool storesArguments = false;
};

/// In ns since 1970, as the records have it.
Ns getWallTime();

/// Reads a time that is not negative, such as "300ms". A bare number is seconds.
std::optional<Ns> parseLength(std::string_view text);

/// One window, taken from several processes at once. Nothing here waits; call `poll` every `pollPeriod`.
class Recording
{
public:
    static constexpr std::chrono::milliseconds pollPeriod{20};

    explicit Recording(WindowPlan plan);
    Recording(Recording &&other) noexcept;
    ~Recording();

    /// Starts recording that process. The window opens once all that have been added by then are tracing.
    void add(AgentLink link);
    void poll();
    /// Ends the window now. Its last records take up to two seconds more.
    void stop();

    /// Whether it has been stopped, or has reached the end of its plan.
    [[nodiscard]] bool isStopped() const { return m_end.has_value(); }
    /// Whether no process has more to send.
    [[nodiscard]] bool isDrained() const;

    /// The window so far, for each process that has one. It costs little, whatever the window's size.
    [[nodiscard]] std::vector<RankCapture> snapshot() const;
    /// Whether a process was unable, busy or silent, so that a rank may be missing.
    [[nodiscard]] bool hasMissedProcess() const;
    /// Why the other processes have none, one sentence for each.
    [[nodiscard]] std::vector<std::string> errorMessages() const;

private:
    struct Member;

    void openWindow();
    void followRanges();
    void discardOldRecords(Ns retention);
    void endAt(Ns time);
    [[nodiscard]] TimeRange getWindowSpan(const Member &member) const;

    WindowPlan m_plan;
    std::list<Member> m_members;
    std::optional<Ns> m_start;
    std::optional<Ns> m_end;
    std::chrono::steady_clock::time_point m_lastPoll;
};

} // namespace warptally::capture
