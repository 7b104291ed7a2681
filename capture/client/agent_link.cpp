#include "capture/client/agent_link.h"

#include <format>
#include <span>

namespace warptally::capture {

bool Process::isInJobOf(const Process &other) const
{
    return pid == other.pid || (!launch.empty() && launch == other.launch) || (!job.empty() && job == other.job);
}

std::string Process::title() const
{
    return rank ? std::format("rank {} (process {})", *rank, pid) : std::format("process {}", pid);
}

std::string Process::deviceNames() const
{
    std::string names;
    for (const wire::Device &device : devices)
        names += std::format("{}{}: {}", names.empty() ? "" : ", ", device.id, device.name.view());
    return names;
}

std::string_view getStateName(Process::State state)
{
    constexpr std::array names{"dormant", "recording", "unable", "silent"};
    return names.at(static_cast<std::size_t>(state));
}

AgentLink::AgentLink(wire::Channel channel) : m_channel(std::move(channel))
{
    m_process.pid = m_channel.peerPid();
    m_process.errorMessage = "it does not answer; it may be stopped";
}

void AgentLink::poll()
{
    while (!m_isClosed) {
        wire::Status status;
        const wire::Channel::Outcome outcome = m_channel.receive(status, m_spool);
        if (outcome == wire::Channel::Outcome::Nothing)
            return;
        if (outcome == wire::Channel::Outcome::Closed)
            m_isClosed = true;
        else
            take(status);
    }
}

void AgentLink::take(const wire::Status &status)
{
    ++m_statusCount;
    // In a container, the process knows itself by another number.
    const pid_t pid = m_channel.peerPid() != 0 ? m_channel.peerPid() : status.pid;
    if (status.version != wire::version) {
        m_process = {.pid = pid,
                     .state = Process::State::Unable,
                     .errorMessage = "it has the agent of another release of Warptally; use that one, or restart it"};
        m_spool = wire::Descriptor();
        m_isClosed = true;
        return;
    }
    const auto ifStated = [](int number) { return number >= 0 ? std::optional(number) : std::nullopt; };
    const auto devices =
        std::span(status.devices).first(std::min<std::size_t>(status.deviceCount, status.devices.size()));
    m_process = {.pid = pid,
                 .state = status.state == wire::State::Dormant     ? Process::State::Dormant
                          : status.state == wire::State::Recording ? Process::State::Recording
                                                                   : Process::State::Unable,
                 .errorMessage = std::string(status.errorMessage.view()),
                 .rank = ifStated(status.rank),
                 .worldSize = ifStated(status.worldSize),
                 .instance = std::string(status.instance.view()),
                 .launch = std::string(status.launch.view()),
                 .job = std::string(status.job.view()),
                 .host = std::string(status.host.view()),
                 .command = std::string(status.command.view()),
                 .devices = {devices.begin(), devices.end()},
                 .cuptiVersion = status.cuptiVersion,
                 .keepsLineage = status.keepsLineage != 0,
                 .memoryCapBytes = status.memoryCapBytes,
                 .noStacksReason = std::string(status.noStacksReason.view())};
}

} // namespace warptally::capture
