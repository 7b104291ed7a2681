#include "model/base/temporary_path.h"

#include <atomic>
#include <csignal>
#include <format>
#include <random>
#include <semaphore.h>
#include <set>
#include <thread>
#include <unistd.h>

namespace warptally {
namespace {

/// A signal handler may not walk directories, so it wakes a thread that does.
class PathRegistry
{
public:
    /// Never destroyed, since its thread outlives `main`.
    static PathRegistry &getInstance()
    {
        static auto &instance = *new PathRegistry;
        return instance;
    }

    std::recursive_mutex mutex;
    std::set<std::filesystem::path> paths;

private:
    PathRegistry()
    {
        ::sem_init(&s_received, 0, 0);
        // The thread inherits the mask, and so never takes a signal that the program waits for elsewhere.
        sigset_t all;
        sigset_t previous;
        ::sigfillset(&all);
        ::pthread_sigmask(SIG_SETMASK, &all, &previous);
        std::thread([this] { removePathsOnSignal(); }).detach();
        ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);

        for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
            struct sigaction action = {};
            if (::sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL)
                continue;
            action.sa_flags = SA_RESTART;
            action.sa_handler = [](int number) {
                s_signal = number;
                ::sem_post(&s_received);
            };
            ::sigaction(signal, &action, nullptr);
        }
    }

    void removePathsOnSignal()
    {
        while (::sem_wait(&s_received) != 0) {
        }
        const std::lock_guard lock(mutex);
        for (std::error_code error; const std::filesystem::path &path : paths)
            std::filesystem::remove_all(path, error);
        sigset_t received;
        ::sigemptyset(&received);
        ::sigaddset(&received, s_signal);
        std::signal(s_signal, SIG_DFL);
        ::pthread_sigmask(SIG_UNBLOCK, &received, nullptr);
        std::raise(s_signal);
        // The first process of a container ignores a default action.
        ::_exit(128 + s_signal);
    }

    static inline sem_t s_received;
    static inline std::atomic<int> s_signal;
};

} // namespace

TemporaryPath::TemporaryPath(const std::function<std::filesystem::path()> &create)
{
    const auto lock = deferSignals();
    m_path = std::filesystem::absolute(create());
    PathRegistry::getInstance().paths.insert(m_path);
}

TemporaryPath::~TemporaryPath()
{
    const auto lock = deferSignals();
    std::error_code error;
    std::filesystem::remove_all(m_path, error);
    PathRegistry::getInstance().paths.erase(m_path);
}

std::unique_lock<std::recursive_mutex> TemporaryPath::deferSignals()
{
    return std::unique_lock(PathRegistry::getInstance().mutex);
}

std::filesystem::path makeTemporaryName(const std::filesystem::path &directory)
{
    std::random_device random;
    return directory / std::format(".warptally-{:08x}{:08x}.part", random(), random());
}

} // namespace warptally
