#pragma once

// Finds this user's capturable processes. Each function waits up to a few seconds for those that do not answer.

#include "capture/client/agent_link.h"

namespace warptally::capture {

/// By job, then rank, then pid.
std::vector<Process> listProcesses();

/// The first that is `pid` or descends from it.
std::optional<Process> findProcess(pid_t pid);

/// This one does not wait.
bool isRunning(pid_t pid);

enum class Reach { Job, Process };

/// Connects to `pid` and the other processes of its job. `pid` may also be what started them, such as torchrun.
/// Throws InputError, which says why it has no agent.
std::vector<AgentLink> connectTo(pid_t pid, Reach reach = Reach::Job);

} // namespace warptally::capture
