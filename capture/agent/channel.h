#pragma once

// The sockets between agent and client. Only processes of one user reach each other.

#include <cstddef>
#include <optional>
#include <string>
#include <sys/types.h>
#include <utility>

namespace warptally::wire {

/// Owns a file descriptor.
class Descriptor
{
public:
    explicit Descriptor(int number = -1) : m_number(number) {}
    Descriptor(Descriptor &&other) noexcept : m_number(std::exchange(other.m_number, -1)) {}
    Descriptor &operator=(Descriptor &&other) noexcept;
    ~Descriptor();

    [[nodiscard]] int number() const { return m_number; }
    explicit operator bool() const { return m_number >= 0; }

private:
    int m_number;
};

/// Where this user's sockets are; made if need be. Throws std::runtime_error unless it is private to the user.
std::string getSocketDirectory();

/// Throws std::runtime_error.
Descriptor listenAt(const std::string &path);

/// One end of a connection. Nothing here waits.
class Channel
{
public:
    enum class Outcome { Received, Nothing, Closed };

    /// Nothing, with errno set, unless a process of this user listens at `path`.
    static std::optional<Channel> connectTo(const std::string &path);
    /// The next waiting connection from this user.
    static std::optional<Channel> accept(const Descriptor &listener);

    template <typename Message>
    bool send(const Message &message, int attachment = -1)
    {
        return sendBytes(&message, sizeof message, attachment);
    }

    /// A shorter message fills the front of `message`; a longer one is cut.
    template <typename Message>
    Outcome receive(Message &message, Descriptor &attachment)
    {
        return receiveBytes(&message, sizeof message, attachment);
    }

    [[nodiscard]] int descriptor() const { return m_socket.number(); }
    /// As this process's namespace numbers it; 0 if it cannot see the peer.
    [[nodiscard]] pid_t peerPid() const { return m_peerPid; }

private:
    Channel(Descriptor socket, pid_t peerPid) : m_socket(std::move(socket)), m_peerPid(peerPid) {}
    static std::optional<Channel> ifSameUser(Descriptor socket);
    bool sendBytes(const void *bytes, std::size_t size, int attachment);
    Outcome receiveBytes(void *bytes, std::size_t size, Descriptor &attachment);

    Descriptor m_socket;
    pid_t m_peerPid;
};

} // namespace warptally::wire
