#pragma once

#include "capture/agent/channel.h"
#include "capture/agent/wire.h"

#include <optional>
#include <string>
#include <vector>

namespace warptally::capture {

/// A process that has the agent and has started CUDA.
struct Process {
    enum class State { Dormant, Recording, Unable, Silent };

    pid_t pid = 0;
    State state = State::Silent;
    /// Why it is Unable or Silent.
    std::string errorMessage;
    std::optional<int> rank;
    std::optional<int> worldSize;
    std::string instance;
    std::string launch;
    std::string job;
    std::string host;
    std::string command;
    std::vector<wire::Device> devices;
    std::uint32_t cuptiVersion = 0;
    bool keepsLineage = false;
    std::int64_t memoryCapBytes = 0;
    /// Empty if it records Python stacks.
    std::string noStacksReason;

    [[nodiscard]] bool isInJobOf(const Process &other) const;
    /// "process 4242" or "rank 3 (process 4242)".
    [[nodiscard]] std::string title() const;
    /// "0: NVIDIA H100, 1: NVIDIA H100".
    [[nodiscard]] std::string deviceNames() const;
};

std::string_view getStateName(Process::State state);

/// The connection to one process's agent. Closing it ends the window that it started. Nothing here waits.
class AgentLink
{
public:
    explicit AgentLink(wire::Channel channel);

    /// Takes in what the agent has sent.
    void poll();
    void send(wire::Request request) { m_channel.send(request); }

    [[nodiscard]] const Process &process() const { return m_process; }
    /// The agent greets with one status, and answers each Start with another.
    [[nodiscard]] int statusCount() const { return m_statusCount; }
    [[nodiscard]] bool isClosed() const { return m_isClosed; }
    /// Valid once the agent has opened a window for this link.
    wire::Descriptor takeSpool() { return std::move(m_spool); }

private:
    void take(const wire::Status &status);

    wire::Channel m_channel;
    Process m_process;
    wire::Descriptor m_spool;
    int m_statusCount = 0;
    bool m_isClosed = false;
};

} // namespace warptally::capture
