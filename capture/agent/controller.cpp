#include "capture/agent/controller.h"

#include "capture/agent/devices.h"
#include "capture/agent/identity.h"

#include <algorithm>
#include <poll.h>
#include <sys/mman.h>
#include <system_error>

namespace warptally::agent {

using wire::Channel;
using Cause = wire::Stopping::Cause;

Controller::Controller() : m_identity(identify())
{
    const std::string directory = wire::getSocketDirectory() + "/";
    m_socketPath = std::string(directory).append(m_identity.instance.view()).append(wire::agentSocketSuffix);
    m_listener = wire::listenAt(m_socketPath);
    const auto sampler =
        isSet(wire::variable::noStacks) ? std::unexpected(std::string(wire::stacksDisabled)) : StackSampler::create();
    m_sampler = sampler.value_or(nullptr);
    m_identity.noStacksReason = sampler.error_or("");
    // Graphs are captured early, so their lineage needs a subscriber from the start.
    prepareCupti(m_identity.keepsLineage);
    reportToLauncher(directory);
}

bool Controller::prepareCupti(bool subscribe)
{
    try {
        if (!m_cupti)
            m_cupti = Cupti::open();
        if (!m_subscription)
            m_subscription.emplace(*m_cupti, m_lineage, m_sampler);
        m_errorMessage = m_subscription->fatalError();
        if (subscribe && m_errorMessage.empty())
            m_subscription->acquire();
    } catch (const std::exception &error) {
        m_errorMessage = error.what();
    }
    return m_errorMessage.empty();
}

// The launcher is never waited for: the spool travels with the status, and keeps until it is read.
void Controller::reportToLauncher(const std::string &directory)
{
    auto launcher =
        Channel::connectTo(std::string(directory).append(m_identity.launch.view()).append(wire::launchSocketSuffix));
    if (!launcher)
        return;
    Channel &client = m_clients.emplace_back(std::move(*launcher));
    if (isSet(wire::variable::recordAtOnce))
        startWindow(client);
    sendStatus(client);
}

void Controller::serveUntil(const wire::Descriptor &wake)
{
    m_mayAskDriver = true;
    while (!serve(wake.number())) {
    }
    if (m_window)
        m_window->stop(Cause::Exit);
    while (m_window)
        serve(-1);
}

bool Controller::serve(int wake)
{
    std::vector<pollfd> watched{{wake, POLLIN}, {m_listener.number(), POLLIN}};
    for (const Channel &client : m_clients)
        watched.push_back({client.descriptor(), POLLIN});
    const Time wait = m_window ? std::max<Time>(m_window->nextStep() - Clock::now(), 0) / millisecond + 1 : -1;
    ::poll(watched.data(), watched.size(), static_cast<int>(wait));
    if (std::ranges::any_of(watched, [](const pollfd &entry) { return entry.revents & POLLNVAL; })) {
        m_window.reset();
        throw std::runtime_error("the program has closed the agent's sockets");
    }

    auto event = watched.begin() + 2;
    for (auto next = m_clients.begin(); next != m_clients.end(); ++event) {
        Channel &client = *next++;
        if (event->revents && !answer(client))
            drop(client);
    }
    if (watched[1].revents)
        acceptClient();
    if (m_window && Clock::now() >= m_window->nextStep())
        advanceWindow();
    return watched[0].revents != 0;
}

void Controller::acceptClient()
{
    std::unique_lock lock(m_descriptorMutex);
    auto accepted = Channel::accept(m_listener);
    Channel *client = accepted ? &m_clients.emplace_back(std::move(*accepted)) : nullptr;
    lock.unlock();
    if (client)
        sendStatus(*client);
    else // With no descriptor to spare the connection stays waiting, and this thread would spin.
        ::poll(nullptr, 0, 50);
}

bool Controller::answer(Channel &client)
{
    wire::Request request{};
    wire::Descriptor ignored;
    const Channel::Outcome outcome = client.receive(request, ignored);
    if (request == wire::Request::Start) {
        startWindow(client);
        sendStatus(client);
    } else if (request == wire::Request::Stop && m_windowOwner == &client) {
        m_window->stop(Cause::Request);
    }
    return outcome != Channel::Outcome::Closed;
}

void Controller::startWindow(Channel &client)
{
    // A lost client's window is only draining, and must not turn the next one away.
    while (m_window && !m_windowOwner) {
        ::poll(nullptr, 0, 20);
        advanceWindow();
    }
    if (m_window || !prepareCupti(true))
        return;
    try {
        {
            // A file in memory: it outlives a crash of either side, and leaves nothing behind.
            const std::lock_guard lock(m_descriptorMutex);
            m_spool = wire::Descriptor(::memfd_create("warptally-spool", MFD_CLOEXEC));
            if (!m_spool)
                throw std::system_error(errno, std::generic_category(), "cannot make a spool");
        }
        Clock::setToRealTime();
        m_window.emplace(*m_cupti, *m_subscription, m_lineage, m_spool.number(), m_identity.memoryCapBytes);
        m_windowOwner = &client;
    } catch (const std::exception &error) {
        closeWindow();
        m_errorMessage = error.what();
    }
}

void Controller::advanceWindow()
{
    try {
        if (!m_window->advance())
            closeWindow();
    } catch (const std::exception &) {
        const Channel *owner = m_windowOwner;
        closeWindow();
        // The client takes the closed connection as a window cut short.
        if (owner)
            drop(*owner);
    }
}

void Controller::closeWindow()
{
    m_window.reset();
    m_windowOwner = nullptr;
    m_errorMessage = m_subscription->fatalError();
    if (!m_identity.keepsLineage)
        m_subscription->release();
    const std::lock_guard lock(m_descriptorMutex);
    m_spool = wire::Descriptor();
}

void Controller::drop(const Channel &client)
{
    // Nobody will read the rest, but tracing still ends only once the GPU has caught up.
    if (m_windowOwner == &client) {
        m_windowOwner = nullptr;
        m_window->stop(Cause::Request);
    }
    const std::lock_guard lock(m_descriptorMutex);
    m_clients.remove_if([&](const Channel &other) { return &other == &client; });
}

void Controller::sendStatus(Channel &client)
{
    wire::Status status = m_identity;
    status.state = m_windowOwner            ? wire::State::Recording
                   : m_errorMessage.empty() ? wire::State::Dormant
                                            : wire::State::Unable;
    status.errorMessage = m_errorMessage;
    status.cuptiVersion = m_cupti ? m_cupti->version : 0;
    for (const wire::Device &device : m_mayAskDriver ? listUsedDevices() : std::vector<wire::Device>()) {
        if (status.deviceCount < status.devices.size())
            status.devices[status.deviceCount++] = device;
    }
    client.send(status, m_windowOwner == &client ? m_spool.number() : -1);
}

void Controller::closeDescriptors()
{
    m_listener = wire::Descriptor();
    m_spool = wire::Descriptor();
    m_clients.clear();
}

} // namespace warptally::agent
