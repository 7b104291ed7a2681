#pragma once

#include "capture/agent/capture_session.h"
#include "capture/agent/channel.h"

#include <list>
#include <optional>

namespace warptally::agent {

/// Answers clients and runs their windows, one at a time. It is made while the driver starts, and from then on used
/// only by the control thread. CUPTI keeps pointers into it, so it is never destroyed.
class Controller
{
public:
    /// Throws std::runtime_error if no client could ever reach it.
    Controller();

    /// Returns once `wake` is readable and any window has been ended.
    void serveUntil(const wire::Descriptor &wake);

    [[nodiscard]] const std::string &getSocketPath() const { return m_socketPath; }

    /// Held while descriptors are opened or closed, and to be held across a fork.
    std::mutex &descriptorMutex() { return m_descriptorMutex; }
    /// For a forked child, whose copies would hide the parent's end from its clients.
    void closeDescriptors();

private:
    /// Leaves the reason in `m_errorMessage` if CUPTI cannot be had.
    bool prepareCupti(bool subscribe);
    void reportToLauncher(const std::string &directory);
    /// Returns whether `wake` is readable.
    bool serve(int wake);
    void acceptClient();
    /// Returns false if the client has gone.
    bool answer(wire::Channel &client);
    void startWindow(wire::Channel &client);
    void advanceWindow();
    void closeWindow();
    void drop(const wire::Channel &client);
    void sendStatus(wire::Channel &client);

    wire::Status m_identity;
    std::string m_socketPath;
    std::mutex m_descriptorMutex;
    wire::Descriptor m_listener;
    wire::Descriptor m_spool;
    std::list<wire::Channel> m_clients;
    std::optional<Cupti> m_cupti;
    Lineage m_lineage;
    StackSampler *m_sampler = nullptr;
    std::optional<Subscription> m_subscription;
    std::string m_errorMessage;
    std::optional<CaptureSession> m_window;
    const wire::Channel *m_windowOwner = nullptr;
    bool m_mayAskDriver = false;
};

} // namespace warptally::agent
