// Where the driver hands over to the agent, and how the agent meets a fork and the program's exit.

#include "capture/agent/agent_thread.h"
#include "capture/agent/controller.h"
#include "capture/agent/ranges.h"

#include <cstdio>
#include <cstdlib>
#include <future>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace warptally::agent {
namespace {

struct Agent {
    wire::Descriptor wake{::eventfd(0, EFD_CLOEXEC)};
    Controller controller;
    std::promise<void> finished;
    std::future<void> whenFinished = finished.get_future();
};

// Leaked, so that it outlives the exit handlers of the program and of CUDA.
Agent *agent = nullptr;

void reportError(const std::exception &error)
{
    std::fprintf(stderr, "warptally: process %d cannot be captured: %s\n", ::getpid(), error.what());
}

void control()
{
    ::pthread_setname_np(::pthread_self(), "warptally");
    try {
        agent->controller.serveUntil(agent->wake);
    } catch (const std::exception &error) {
        reportError(error);
    }
    ::unlink(agent->controller.getSocketPath().c_str());
    agent->finished.set_value();
}

void finishWindow()
{
    if (ranges::isAbandoned() || agent->whenFinished.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
        return;
    ::eventfd_write(agent->wake.number(), 1);
    // Longer than a window takes to drain. A CUPTI that hangs must not keep the program from ending.
    agent->whenFinished.wait_for(std::chrono::seconds(5));
}

// CUDA does not work in a child that is forked after it has started, so the agent stays out of it.
void leaveForkedChild()
{
    ranges::abandon();
    agent->controller.closeDescriptors();
    agent->wake = wire::Descriptor();
    agent->controller.descriptorMutex().unlock();
}

void start()
{
    agent = new Agent;
    ::pthread_atfork([] { agent->controller.descriptorMutex().lock(); },
                     [] { agent->controller.descriptorMutex().unlock(); }, leaveForkedChild);
    startAgentThread([](void *) -> void * { return control(), nullptr; }, nullptr);
    std::atexit(finishWindow);
}

} // namespace
} // namespace warptally::agent

/// The driver calls this as it starts. CUPTI may be called from here; CUDA may not.
extern "C" int InitializeInjection()
{
    static std::atomic_flag hasStarted;
    try {
        if (!hasStarted.test_and_set())
            warptally::agent::start();
    } catch (const std::exception &error) {
        warptally::agent::reportError(error);
    }
    return 1;
}
