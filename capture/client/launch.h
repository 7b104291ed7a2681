#pragma once

#include "capture/client/agent_link.h"

#include <filesystem>

namespace warptally::capture {

struct LaunchOptions {
    std::vector<std::string> command;
    /// Each process records from the moment that it starts CUDA, until its link is closed.
    bool recordAtOnce = false;
    /// Graph replays keep the ranges that they were captured in. The price is that other profilers are shut out.
    bool keepLineage = true;
    bool recordStacks = true;
    std::int64_t memoryCapMiB = wire::defaultMemoryCapMiB;
};

/// A command that runs with the agent set. It shares this process's input and output, and may outlive this object.
class Launch
{
public:
    /// Throws UsageError if the command cannot be run or another tool is injected, and InputError with no agent.
    explicit Launch(const LaunchOptions &options);
    ~Launch();
    Launch(const Launch &) = delete;

    [[nodiscard]] pid_t pid() const { return m_pid; }
    /// As in `Process::launch`.
    [[nodiscard]] const std::string &id() const { return m_id; }

    /// The processes that have started CUDA since the last call.
    std::vector<AgentLink> takeNewProcesses();
    /// Later processes stay dormant.
    void stopListening();

    void signal(int number) const;
    /// As a shell would give it, once the command has ended.
    std::optional<int> exitStatus();

private:
    std::string m_id;
    std::string m_socketPath;
    wire::Descriptor m_listener;
    pid_t m_pid = 0;
    std::optional<int> m_exitStatus;
};

} // namespace warptally::capture
