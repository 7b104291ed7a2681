#include "capture/client/launch.h"

#include "capture/client/installation.h"
#include "model/base/errors.h"

#include <csignal>
#include <ctime>
#include <format>
#include <map>
#include <random>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace warptally::capture {
namespace {

std::vector<std::string> makeEnvironment(const LaunchOptions &options, const std::string &id)
{
    const std::filesystem::path agent = getAgentPath();
    std::map<std::string, std::string> added{
        {wire::variable::directory, std::filesystem::absolute(wire::getSocketDirectory())},
        {wire::variable::launch, id},
        {wire::variable::recordAtOnce, options.recordAtOnce ? "1" : "0"},
        {wire::variable::noLineage, options.keepLineage ? "0" : "1"},
        {wire::variable::noStacks, options.recordStacks ? "0" : "1"},
        {wire::variable::memoryCap, std::to_string(options.memoryCapMiB)},
    };
    for (const char *variable : {cudaInjectionVariable, nvtxInjectionVariable}) {
        const char *old = std::getenv(variable);
        if (old && *old && !std::string_view(old).ends_with(agentFileName)) {
            throw UsageError(
                std::format("another tool has set {} to {}, and a program takes only one; unset it", variable, old));
        }
        added[variable] = agent;
    }
    const char *pythonPath = std::getenv("PYTHONPATH");
    added["PYTHONPATH"] =
        (pythonPath && *pythonPath ? pythonPath + std::string(":") : "") + (agent.parent_path() / "python").string();

    std::vector<std::string> entries;
    for (char **entry = environ; *entry; ++entry) {
        if (!added.contains(std::string(*entry, std::strcspn(*entry, "="))))
            entries.emplace_back(*entry);
    }
    for (const auto &[name, value] : added)
        entries.push_back(std::format("{}={}", name, value));
    return entries;
}

std::vector<char *> pointersTo(const std::vector<std::string> &texts)
{
    std::vector<char *> pointers(texts.size() + 1);
    std::ranges::transform(texts, pointers.begin(), [](auto &text) { return const_cast<char *>(text.c_str()); });
    return pointers;
}

pid_t spawn(const std::vector<std::string> &command, const std::vector<std::string> &environment)
{
    // The caller may have blocked signals in order to pass them on.
    sigset_t none;
    ::sigemptyset(&none);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setsigmask(&attributes, &none);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t pid = 0;
    const int error = ::posix_spawnp(&pid, command.at(0).c_str(), nullptr, &attributes, pointersTo(command).data(),
                                     pointersTo(environment).data());
    ::posix_spawnattr_destroy(&attributes);
    if (error != 0)
        throw UsageError(std::format("cannot run {}: {}", command[0], std::strerror(error)));
    return pid;
}

std::string createLaunchId()
{
    // Unlike `std::chrono::current_zone`, the C library follows TZ.
    const std::time_t now = std::time(nullptr);
    std::tm localTime{};
    std::array<char, 32> timestamp{};
    std::strftime(timestamp.data(), timestamp.size(), "%Y%m%d-%H%M%S", ::localtime_r(&now, &localTime));
    return std::format("{}-{:04x}", timestamp.data(), std::random_device()() & 0xFFFF);
}

} // namespace

Launch::Launch(const LaunchOptions &options) : m_id(createLaunchId())
{
    const std::vector<std::string> environment = makeEnvironment(options, m_id);
    m_socketPath = std::format("{}/{}{}", wire::getSocketDirectory(), m_id, wire::launchSocketSuffix);
    m_listener = wire::listenAt(m_socketPath);
    try {
        m_pid = spawn(options.command, environment);
    } catch (const Error &) {
        stopListening();
        throw;
    }
}

Launch::~Launch()
{
    stopListening();
}

std::vector<AgentLink> Launch::takeNewProcesses()
{
    std::vector<AgentLink> links;
    while (auto channel = wire::Channel::accept(m_listener))
        links.emplace_back(std::move(*channel));
    return links;
}

void Launch::stopListening()
{
    if (m_listener)
        ::unlink(m_socketPath.c_str());
    m_listener = wire::Descriptor();
}

void Launch::signal(int number) const
{
    if (!m_exitStatus)
        ::kill(m_pid, number);
}

std::optional<int> Launch::exitStatus()
{
    if (int status = 0; !m_exitStatus && ::waitpid(m_pid, &status, WNOHANG) == m_pid)
        m_exitStatus = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    return m_exitStatus;
}

} // namespace warptally::capture
