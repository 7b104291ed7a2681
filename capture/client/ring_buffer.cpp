#include "capture/client/ring_buffer.h"

#include <format>
#include <numeric>
#include <ranges>
#include <unistd.h>

namespace warptally::capture {
namespace {

/// The start of the latest launch whose GPU work has been delivered.
std::optional<Ns> findLatestCompletedLaunch(const RankCapture &window)
{
    const auto batches = window.batches | std::views::reverse;
    const auto latest = std::ranges::find_if(batches, [](const auto &batch) { return !batch->activities.empty(); });
    if (latest == batches.end())
        return std::nullopt;
    const wire::Activity &activity = *std::ranges::max_element((*latest)->activities, {}, &wire::Activity::start);
    for (const auto &batch : batches) {
        const auto call = std::ranges::find(batch->calls, activity.correlation, &wire::Call::correlation);
        if (call != batch->calls.end())
            return call->start;
    }
    return activity.start;
}

/// The time before which every rank's launches have their GPU work.
Ns findSettledTime(const std::vector<RankCapture> &windows)
{
    // Each thread has its own buffer, which CUPTI may return one flush later.
    constexpr Ns flushMargin = 250 * millisecond;
    Ns settledTime = getWallTime();
    for (const RankCapture &window : windows) {
        if (const auto launch = findLatestCompletedLaunch(window);
            launch && window.ending == RankCapture::Ending::NotYet)
            settledTime = std::min({settledTime, window.span.end - flushMargin,
                                    std::max(*launch, window.span.end - RingBuffer::maxGpuLag)});
    }
    return settledTime;
}

void clipWindows(std::vector<RankCapture> &windows, TimeRange span)
{
    for (RankCapture &window : windows)
        window.span = window.span.clippedTo(span);
    std::erase_if(windows, [](const RankCapture &window) { return window.span.isEmpty(); });
}

} // namespace

RingBuffer::RingBuffer(RingOptions options, const std::string &launch, Reporter reporter)
    : m_options(std::move(options)), m_reporter(std::move(reporter)), m_socketPath(getRingSocketPath(launch)),
      m_listener(wire::listenAt(m_socketPath))
{
}

RingBuffer::~RingBuffer()
{
    ::unlink(m_socketPath.c_str());
}

void RingBuffer::poll(const Recording &recording)
{
    serveRequests();
    if (m_saving.valid() && m_saving.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
        finishSaving();
    update(recording, false);
}

void RingBuffer::finish(const Recording &recording)
{
    serveRequests();
    do {
        update(recording, true);
        if (m_saving.valid())
            finishSaving();
    } while (!m_pending.empty());
}

void RingBuffer::update(const Recording &recording, bool isFinal)
{
    constexpr Ns stepUpdatePeriod = 500 * millisecond;
    const Ns time = getWallTime();
    const bool isWatched = m_options.slowPercent || time - m_lastStatusRequest < 4 * stepUpdatePeriod;
    const bool updatesSteps = isWatched && (isFinal || time - m_lastStepUpdate >= stepUpdatePeriod);
    if (!updatesSteps && m_pending.empty())
        return;
    std::vector<RankCapture> windows = recording.snapshot();
    const Ns settledTime = isFinal ? time : findSettledTime(windows);
    if (updatesSteps) {
        findSlowSteps(windows, settledTime);
        m_lastStepUpdate = getWallTime();
    }
    if (!m_pending.empty() && !m_saving.valid() && (isFinal || settledTime >= m_pending.front().windowEnd))
        startSaving(std::move(windows), settledTime);
}

void RingBuffer::serveRequests()
{
    while (auto client = wire::Channel::accept(m_listener))
        m_clients.push_back(std::move(*client));
    for (wire::Channel &client : std::exchange(m_clients, {})) {
        RingRequest request;
        wire::Descriptor attachment;
        const wire::Channel::Outcome outcome = client.receive(request, attachment);
        if (outcome == wire::Channel::Outcome::Nothing) {
            m_clients.push_back(std::move(client));
            continue;
        }
        if (outcome != wire::Channel::Outcome::Received || request.version != wire::version)
            continue;
        if (request.kind == RingRequest::Kind::Save) {
            const std::string_view directory = request.directory.view();
            addTrigger("request", getWallTime(), directory.empty() ? m_options.directory : directory);
            m_pending.back().requesters.push_back(std::move(client));
        } else {
            m_lastStatusRequest = getWallTime();
            client.send(makeReply());
        }
    }
}

void RingBuffer::findSlowSteps(std::vector<RankCapture> windows, Ns settledTime)
{
    clipWindows(windows, {0, settledTime});
    std::vector<StepMonitor::Step> steps = m_monitor.update(std::move(windows));
    std::ranges::sort(steps, {}, [](const StepMonitor::Step &step) { return step.span.end; });
    for (const auto &[span, median] : steps) {
        if (!m_options.slowPercent || median == 0 ||
            double(span.length()) <= double(median) * (1 + *m_options.slowPercent / 100))
            continue;
        // Other ranks wait for a slow one, so one window serves the slow steps that it holds.
        const bool isCovered = span.end <= (m_pending.empty() ? m_savedUntil : m_pending.back().windowEnd);
        if (isCovered || m_slowTriggerCount == maxSlowTriggerCount)
            continue;
        std::string cause = std::format("a step of {}, against a median of {}", formatShortTime(span.length()),
                                        formatShortTime(median));
        if (++m_slowTriggerCount == maxSlowTriggerCount)
            cause += std::format("; after these {} windows, slow steps trigger no more", maxSlowTriggerCount);
        addTrigger(std::move(cause), std::midpoint(span.start, span.end), m_options.directory);
        m_pending.back().windowEnd = span.end + std::min(m_options.length / 4, std::max(3 * median, 250 * millisecond));
    }
}

void RingBuffer::addTrigger(std::string cause, Ns time, const std::filesystem::path &directory)
{
    m_pending.push_back({std::move(cause), time, time + std::min(m_options.length / 4, 250 * millisecond), directory});
    m_triggerTimes.push_back(time);
    if (m_triggerTimes.size() > StepMonitor::historyLength)
        m_triggerTimes.pop_front();
}

void RingBuffer::startSaving(std::vector<RankCapture> windows, Ns settledTime)
{
    m_current = std::move(m_pending.front());
    m_pending.pop_front();
    const Ns end = std::min(m_current.windowEnd, settledTime);
    clipWindows(windows, {std::max(end - m_options.length, m_savedUntil), end});
    m_savedUntil = std::max(m_savedUntil, end);
    for (RankCapture &window : windows) {
        const HostRange mark{.span = {m_current.time, m_current.time},
                             .label = {.name = "warptally trigger"},
                             .thread = static_cast<std::uint32_t>(window.process.pid)};
        window.batches.push_back(std::make_shared<Batch>(Batch{.marks = {mark}}));
        window.ending = window.ending == RankCapture::Ending::NotYet ? RankCapture::Ending::Request : window.ending;
    }
    m_savingSpan = TimeRange::empty();
    for (const RankCapture &window : windows)
        m_savingSpan.extendTo(window.span);
    m_saving = std::async(std::launch::async, [windows = std::move(windows), directory = m_current.directory] {
        try {
            return saveWindow(windows, directory);
        } catch (const std::exception &error) {
            return SavedWindow{.isComplete = false, .warnings = {error.what()}};
        }
    });
}

void RingBuffer::finishSaving()
{
    const SavedWindow saved = m_saving.get();
    m_lastSaved = {.span = m_savingSpan, .activityCount = saved.activities, .isComplete = saved.isComplete};
    m_lastSaved.name = saved.files.empty() ? "" : saved.name;
    m_lastSaved.directory = std::filesystem::absolute(m_current.directory).native();
    m_lastSaved.errorMessage = saved.warnings.empty() ? "" : saved.warnings.front();
    for (wire::Channel &requester : std::exchange(m_current.requesters, {}))
        requester.send(makeReply());
    m_reporter(m_current.cause, saved);
}

RingReply RingBuffer::makeReply() const
{
    RingReply reply = m_lastSaved;
    reply.length = m_options.length;
    for (const StepMonitor::Step &step : m_monitor.getHistory()) {
        const auto isInStep = [&](Ns time) { return step.span.contains(time); };
        reply.steps.at(reply.stepCount++) = {step.span.length(), std::ranges::any_of(m_triggerTimes, isInStep)};
    }
    return reply;
}

} // namespace warptally::capture
