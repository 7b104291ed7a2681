#include "capture/client/recording.h"

#include "model/base/errors.h"

#include <format>
#include <set>

namespace warptally::capture {
namespace {

using Ending = RankCapture::Ending;

// The first launches after tracing starts are slow, and the work that was queued before it has no records.
constexpr Ns leadIn = 100 * millisecond;
// An agent that records reports several times a second.
constexpr Ns maxSilence = 30 * second;
// How long a process that has never opened the range is awaited after the others have finished.
constexpr Ns rangeGrace = 3 * second;

void numberRanks(std::vector<RankCapture> &windows)
{
    std::set<int> taken;
    for (RankCapture &window : windows) {
        if (window.process.rank)
            taken.insert(window.rank = *window.process.rank);
    }
    // Helpers that start CUDA and use no GPU come last, so that the workers count from 0.
    std::ranges::sort(windows, {}, [](const RankCapture &window) {
        return std::pair(window.devices.empty() && window.process.devices.empty(), window.process.pid);
    });
    int next = 0;
    for (RankCapture &window : windows) {
        while (!window.process.rank && !taken.insert(window.rank = next).second)
            ++next;
    }
    std::ranges::stable_sort(windows, {}, &RankCapture::rank);
}

} // namespace

Ns getWallTime()
{
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::optional<Ns> parseLength(std::string_view text)
{
    constexpr int secondsExponent = 9;
    const std::optional<Ns> seconds = parseDecimalTime(text, secondsExponent);
    const std::optional<Ns> length = seconds ? seconds : parseTime(text);
    return length >= 0 ? length : std::nullopt;
}

struct Recording::Member {
    AgentLink link;
    std::optional<SpoolReader> spool;
    bool hasAskedToStart = false;
    bool hasAskedToStop = false;
    bool hasReachedCap = false;
    Ns silence = 0;
    /// Why there is no window, or why it was cut short.
    std::string failure;

    [[nodiscard]] const SpoolReader::Timeline *timeline() const
    {
        return spool && spool->timeline().began ? &spool->timeline() : nullptr;
    }
    [[nodiscard]] RangeCounter *counter() const { return spool ? spool->counter() : nullptr; }
    [[nodiscard]] bool isOver() const { return !failure.empty() || (timeline() && timeline()->hasEnded); }

    void askToStop()
    {
        if (spool && !std::exchange(hasAskedToStop, true))
            link.send(wire::Request::Stop);
    }

    void poll(const WindowPlan &plan, Ns elapsed)
    {
        silence += elapsed;
        // The link first: whatever the agent spooled before it closed is then read in the same turn.
        link.poll();
        if (wire::Descriptor file = link.takeSpool())
            spool.emplace(std::move(file), plan.range);
        try {
            if (spool && spool->read())
                silence = 0;
        } catch (const InputError &error) {
            failure = error.what();
        }
        if (!spool)
            negotiate();
        if (!isOver() && link.isClosed())
            failure = "the process was killed, crashed or left without running its exit handlers";
        else if (!isOver() && silence > maxSilence)
            failure = "the process does not answer; it may be stopped";
        if (!failure.empty())
            askToStop();
    }

    void negotiate()
    {
        const Process &process = link.process();
        if (link.statusCount() == 1 && !link.isClosed() && !std::exchange(hasAskedToStart, true))
            link.send(wire::Request::Start);
        else if (link.statusCount() > 1 && process.state == Process::State::Recording)
            failure = "it is being recorded already, and takes one window at a time";
        else if ((link.statusCount() > 1 || link.isClosed()) && process.state == Process::State::Unable)
            failure = process.errorMessage;
        else if (link.isClosed())
            failure = "it ended before the window began";
    }
};

Recording::Recording(WindowPlan plan) : m_plan(std::move(plan)), m_lastPoll(std::chrono::steady_clock::now()) {}

Recording::Recording(Recording &&other) noexcept = default;
Recording::~Recording() = default;

void Recording::add(AgentLink link)
{
    m_members.push_back({std::move(link)});
}

void Recording::poll()
{
    // Bounded, so that the time for which we were suspended ourselves is not held against the agents.
    const auto lastPoll = std::exchange(m_lastPoll, std::chrono::steady_clock::now());
    const Ns elapsed = std::min<Ns>(std::chrono::nanoseconds(m_lastPoll - lastPoll).count(), second);
    for (Member &member : m_members) {
        if (!member.isOver())
            member.poll(m_plan, elapsed);
    }
    if (!m_start)
        openWindow();
    if (m_start && m_plan.range)
        followRanges();
    if (m_start && m_plan.retention)
        discardOldRecords(*m_plan.retention);
    if (m_start && m_plan.duration && getWallTime() - *m_start >= *m_plan.duration)
        endAt(*m_start + *m_plan.duration);

    for (Member &member : m_members) {
        // One rank's cap ends the window for all, so that they still cover the same time.
        if (!member.timeline() || member.hasReachedCap)
            continue;
        const Ns stopped = member.timeline()->stopped.value_or(member.timeline()->reached);
        const bool isOverCap = member.spool->keptBytes() > member.link.process().memoryCapBytes;
        if ((isOverCap || member.spool->ending() == Ending::MemoryCap) && stopped < m_end.value_or(maxTimestamp)) {
            member.hasReachedCap = true;
            endAt(stopped);
        }
    }
    for (Member &member : m_members) {
        if (m_end)
            member.askToStop();
    }
}

void Recording::openWindow()
{
    if (std::ranges::any_of(m_members, [](const Member &member) { return !member.timeline() && !member.isOver(); }))
        return;
    TimeRange began = TimeRange::empty();
    bool wasRunning = false;
    for (const Member &member : m_members) {
        if (const auto *timeline = member.timeline()) {
            began.extendTo({timeline->began.value(), timeline->began.value()});
            wasRunning |= member.hasAskedToStart;
        }
    }
    if (!began.isEmpty())
        m_start = wasRunning ? began.end + leadIn : began.start;
}

void Recording::followRanges()
{
    std::optional<Ns> latestEnd;
    bool isAwaited = false;
    bool hasStranger = false;
    for (Member &member : m_members) {
        RangeCounter *counter = member.counter();
        if (counter) {
            const Ns reached = member.spool->timeline().reached;
            counter->countCompletedRanges({m_start.value(), reached});
            member.spool->discardBefore(counter->start().value_or(reached));
        }
        if (const std::optional<Ns> end = counter ? counter->end() : std::nullopt) {
            latestEnd = std::max(latestEnd, end);
            member.askToStop();
        } else if (!member.isOver()) {
            (counter && counter->seen() > 0 ? isAwaited : hasStranger) = true;
        }
    }
    if (latestEnd && !isAwaited && (!hasStranger || getWallTime() > *latestEnd + rangeGrace))
        endAt(getWallTime());
}

void Recording::discardOldRecords(Ns retention)
{
    for (Member &member : m_members) {
        if (!member.timeline() || member.isOver())
            continue;
        // Half the cap, so that the next read does not reach it.
        const std::int64_t maxBytes = member.link.process().memoryCapBytes / 2;
        for (Ns length = retention; length > 0; length = member.spool->keptBytes() > maxBytes ? length * 7 / 8 : 0) {
            m_start = std::max(m_start.value(), member.timeline()->reached - length);
            member.spool->discardBefore(*m_start);
        }
    }
}

void Recording::stop()
{
    endAt(getWallTime());
    poll();
}

void Recording::endAt(Ns time)
{
    m_end = std::min(time, m_end.value_or(time));
}

bool Recording::isDrained() const
{
    return std::ranges::all_of(m_members, &Member::isOver);
}

TimeRange Recording::getWindowSpan(const Member &member) const
{
    const SpoolReader::Timeline *timeline = member.timeline();
    if (!timeline || !m_start)
        return TimeRange::empty();
    TimeRange span = TimeRange{timeline->began.value(), timeline->stopped.value_or(timeline->reached)}.clippedTo(
        {*m_start, m_end.value_or(maxTimestamp)});
    if (const RangeCounter *counter = member.counter())
        span = span.clippedTo({counter->start().value_or(maxTimestamp), counter->end().value_or(maxTimestamp)});
    return span;
}

std::vector<RankCapture> Recording::snapshot() const
{
    std::vector<RankCapture> windows;
    for (const Member &member : m_members) {
        const TimeRange span = getWindowSpan(member);
        if (span.isEmpty())
            continue;
        RankCapture &window = windows.emplace_back(member.spool->snapshot());
        window.process = member.link.process();
        if (!m_plan.storesArguments)
            window.process.command = window.process.command.substr(0, window.process.command.find(' '));
        window.span = span;
        if (!member.failure.empty()) {
            window.ending = Ending::Lost;
            window.explanation = member.failure;
        } else if (member.hasReachedCap && window.isComplete()) {
            window.ending = Ending::MemoryCap;
        }
    }
    numberRanks(windows);
    return windows;
}

bool Recording::hasMissedProcess() const
{
    return std::ranges::any_of(m_members, [](const Member &member) {
        const Process::State state = member.link.process().state;
        return !member.spool && !member.failure.empty() && state != Process::State::Dormant;
    });
}

std::vector<std::string> Recording::errorMessages() const
{
    std::vector<std::string> errorMessages;
    for (const Member &member : m_members) {
        const std::string title = member.link.process().title();
        const RangeCounter *counter = member.counter();
        if (!member.failure.empty() && (m_plan.retention ? !member.timeline() : getWindowSpan(member).isEmpty())) {
            errorMessages.push_back(std::format("{} was not recorded: {}", title, member.failure));
        } else if (counter && !counter->end() && member.isOver()) {
            errorMessages.push_back(std::format("{} opened a matching range {} times, and {} whole ones were needed",
                                                title, counter->seen(), m_plan.range->skip + m_plan.range->count));
        }
    }
    return errorMessages;
}

} // namespace warptally::capture
