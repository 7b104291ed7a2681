#include "capture/client/discovery.h"

#include "capture/client/installation.h"
#include "model/base/errors.h"

#include <algorithm>
#include <csignal>
#include <format>
#include <fstream>
#include <thread>

namespace warptally::capture {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

void removeIfAbandoned(const fs::path &socket)
{
    // A new socket refuses too, between its bind and its listen.
    std::error_code error;
    const auto made = fs::last_write_time(socket, error);
    if (!error && fs::file_time_type::clock::now() - made > 10s)
        fs::remove(socket, error);
}

std::vector<AgentLink> connectToAll()
{
    std::vector<AgentLink> links;
    for (const fs::directory_entry &entry : fs::directory_iterator(wire::getSocketDirectory())) {
        if (entry.path().extension() != wire::agentSocketSuffix)
            continue;
        if (auto channel = wire::Channel::connectTo(entry.path()))
            links.emplace_back(std::move(*channel));
        else if (errno == ECONNREFUSED)
            removeIfAbandoned(entry.path());
    }
    const auto isAwaited = [](AgentLink &link) {
        link.poll();
        return link.statusCount() == 0 && !link.isClosed();
    };
    const auto deadline = std::chrono::steady_clock::now() + 3s;
    while (std::ranges::count_if(links, isAwaited) > 0 && std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(2ms);
    std::erase_if(links, [](const AgentLink &link) { return link.statusCount() == 0 && link.isClosed(); });
    std::ranges::sort(links, {}, [](const AgentLink &link) {
        const Process &process = link.process();
        return std::tuple(process.job.empty() ? process.launch : process.job, process.rank, process.pid);
    });
    return links;
}

pid_t getParent(pid_t pid)
{
    std::ifstream status(std::format("/proc/{}/status", pid));
    pid_t parent = 0;
    for (std::string line; std::getline(status, line);) {
        if (line.starts_with("PPid:"))
            parent = pid_t(std::strtol(line.c_str() + 5, nullptr, 10));
    }
    return parent;
}

bool descendsFrom(pid_t pid, pid_t ancestor)
{
    while (pid > 0 && pid != ancestor)
        pid = getParent(pid);
    return pid == ancestor;
}

std::string explainMissingAgent(pid_t pid)
{
    if (::kill(pid, 0) != 0) {
        return errno == EPERM ? std::format("Process {} is another user's, and only its owner can capture it.", pid)
                              : std::format("There is no process {}.", pid);
    }
    std::ifstream environment(std::format("/proc/{}/environ", pid));
    const std::string directoryKey = std::format("{}=", wire::variable::directory);
    std::string directory;
    bool namesAgent = false;
    for (std::string entry; std::getline(environment, entry, '\0');) {
        namesAgent |= entry.starts_with(cudaInjectionVariable) && entry.ends_with(agentFileName);
        if (entry.starts_with(directoryKey))
            directory = entry.substr(directoryKey.size());
    }
    if (!namesAgent) {
        return std::format("Process {} was not started with Warptally's agent, and it cannot be added now. "
                           "Restart it with `warptally capture -- COMMAND`.",
                           pid);
    }
    if (std::error_code error; !directory.empty() && !fs::equivalent(directory, wire::getSocketDirectory(), error))
        return std::format("Process {} keeps its socket elsewhere. Set {}{} to reach it.", pid, directoryKey,
                           directory);
    return std::format("Process {} was started with Warptally's agent, but it has not started CUDA yet or cannot load "
                       "the agent.",
                       pid);
}

} // namespace

std::vector<Process> listProcesses()
{
    std::vector<Process> processes;
    for (const AgentLink &link : connectToAll())
        processes.push_back(link.process());
    return processes;
}

std::optional<Process> findProcess(pid_t pid)
{
    for (const Process &process : listProcesses()) {
        if (descendsFrom(process.pid, pid))
            return process;
    }
    return std::nullopt;
}

bool isRunning(pid_t pid)
{
    // Unlike a signal, this fails for a process that has ended and awaits its parent.
    std::error_code error;
    return !fs::read_symlink(std::format("/proc/{}/exe", pid), error).empty() || error == std::errc::permission_denied;
}

std::vector<AgentLink> connectTo(pid_t pid, Reach reach)
{
    std::vector<AgentLink> links = connectToAll();
    std::vector<Process> named;
    for (const AgentLink &link : links) {
        if (reach == Reach::Job ? descendsFrom(link.process().pid, pid) : link.process().pid == pid)
            named.push_back(link.process());
    }
    if (named.empty())
        throw InputError(explainMissingAgent(pid));
    std::erase_if(links, [&](const AgentLink &link) {
        return std::ranges::none_of(named, [&](const Process &process) {
            return reach == Reach::Job ? link.process().isInJobOf(process) : link.process().pid == pid;
        });
    });
    return links;
}

} // namespace warptally::capture
