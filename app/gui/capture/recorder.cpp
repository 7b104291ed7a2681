#include "app/gui/capture/recorder.h"

#include "capture/client/discovery.h"
#include "capture/client/ring_link.h"

#include <ranges>

namespace warptally::gui {

void Recorder::start(pid_t pid, capture::WindowPlan plan, std::filesystem::path directory)
{
    m_thread = std::jthread(
        [this, pid, plan = std::move(plan), directory = std::move(directory)](const std::stop_token &stop) {
            Outcome outcome;
            try {
                outcome = record(stop, pid, plan, directory);
            } catch (const std::exception &error) {
                outcome.errorMessages.emplace_back(error.what());
            }
            QMetaObject::invokeMethod(this, [this, outcome] { Q_EMIT finished(outcome); });
        });
}

Recorder::Outcome Recorder::record(const std::stop_token &stop, pid_t pid, const capture::WindowPlan &plan,
                                   const std::filesystem::path &directory)
{
    constexpr int pollsPerSnapshot = 10;
    capture::checkDirectory(directory);
    capture::Recording recording(plan);
    std::vector<capture::AgentLink> links = capture::connectTo(pid);
    const std::vector<capture::Process> processes(std::from_range,
                                                  links | std::views::transform(&capture::AgentLink::process));
    if (const auto ring = capture::saveRingBuffers(processes, {}))
        return {ring->window, ring->span, processes};
    for (capture::AgentLink &link : links)
        recording.add(std::move(link));
    for (int polls = 1; !recording.isStopped() && !recording.isDrained(); ++polls) {
        std::this_thread::sleep_for(capture::Recording::pollPeriod);
        if (stop.stop_requested())
            recording.stop();
        recording.poll();
        if (polls % pollsPerSnapshot == 0) {
            const auto snapshot = std::make_shared<const std::vector<capture::RankCapture>>(recording.snapshot());
            QMetaObject::invokeMethod(this, [this, snapshot] { Q_EMIT grew(snapshot); });
        }
    }
    QMetaObject::invokeMethod(this, [this] { Q_EMIT stopped(); });
    while (!recording.isDrained()) {
        std::this_thread::sleep_for(capture::Recording::pollPeriod);
        recording.poll();
    }

    const std::vector<capture::RankCapture> windows = recording.snapshot();
    Outcome outcome{.saved = capture::saveWindow(windows, directory), .errorMessages = recording.errorMessages()};
    for (const capture::RankCapture &window : windows) {
        outcome.span.extendTo(window.span);
        outcome.processes.push_back(window.process);
    }
    return outcome;
}

} // namespace warptally::gui
