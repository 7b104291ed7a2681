#include "capture/agent/channel.h"

#include "capture/agent/wire.h"

#include <cerrno>
#include <cstdlib>
#include <stdexcept>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <system_error>
#include <unistd.h>

namespace warptally::wire {
namespace {

Descriptor createSocket()
{
    return Descriptor(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

bool callWithAddress(decltype(&::connect) call, const Descriptor &socket, const std::string &path)
{
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path.size() >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return false;
    }
    path.copy(address.sun_path, path.size());
    return socket && call(socket.number(), reinterpret_cast<const sockaddr *>(&address), sizeof address) == 0;
}

std::string chosenDirectory()
{
    if (const char *chosen = std::getenv(variable::directory); chosen && *chosen) {
        // With a slash at its end, a symbolic link would be followed.
        const std::string path = chosen;
        return path.substr(0, path.find_last_not_of('/') + 1);
    }
    // Batch systems and `su` pass on a runtime directory that is absent, or another user's.
    struct stat found = {};
    const char *runtime = std::getenv("XDG_RUNTIME_DIR");
    if (runtime && ::stat(runtime, &found) == 0 && found.st_uid == ::geteuid())
        return std::string(runtime) + "/warptally";
    return "/tmp/warptally-" + std::to_string(::geteuid());
}

/// A message with room for one descriptor.
struct Envelope {
    Envelope(void *bytes, std::size_t size) : content{bytes, size} {}

    iovec content;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr header{
        .msg_iov = &content, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

} // namespace

Descriptor &Descriptor::operator=(Descriptor &&other) noexcept
{
    const Descriptor old(std::exchange(m_number, std::exchange(other.m_number, -1)));
    return *this;
}

Descriptor::~Descriptor()
{
    const int error = errno;
    if (m_number >= 0)
        ::close(m_number);
    errno = error;
}

std::string getSocketDirectory()
{
    std::string path = chosenDirectory();
    struct stat found = {};
    if ((::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) || ::lstat(path.c_str(), &found) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot make the socket directory " + path);
    if (!S_ISDIR(found.st_mode) || found.st_uid != ::geteuid() || (found.st_mode & 0077) != 0) {
        throw std::runtime_error("the socket directory " + path + " must be a directory of your own with mode 0700, " +
                                 "and no symbolic link; " + variable::directory + " names another");
    }
    return path;
}

Descriptor listenAt(const std::string &path)
{
    Descriptor socket = createSocket();
    if (!callWithAddress(::bind, socket, path) || ::listen(socket.number(), SOMAXCONN) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot listen at " + path);
    return socket;
}

std::optional<Channel> Channel::connectTo(const std::string &path)
{
    Descriptor socket = createSocket();
    if (!callWithAddress(::connect, socket, path))
        return std::nullopt;
    return ifSameUser(std::move(socket));
}

std::optional<Channel> Channel::accept(const Descriptor &listener)
{
    while (Descriptor socket{::accept4(listener.number(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
        if (auto channel = ifSameUser(std::move(socket)))
            return channel;
    }
    return std::nullopt;
}

std::optional<Channel> Channel::ifSameUser(Descriptor socket)
{
    ucred peer{};
    socklen_t size = sizeof peer;
    if (::getsockopt(socket.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != ::geteuid()) {
        errno = EACCES;
        return std::nullopt;
    }
    // gVisor answers with the asker's own pid.
    return Channel(std::move(socket), peer.pid == ::getpid() ? 0 : peer.pid);
}

bool Channel::sendBytes(const void *bytes, std::size_t size, int attachment)
{
    Envelope envelope(const_cast<void *>(bytes), size);
    if (attachment >= 0) {
        cmsghdr *control = CMSG_FIRSTHDR(&envelope.header);
        control->cmsg_level = SOL_SOCKET;
        control->cmsg_type = SCM_RIGHTS;
        control->cmsg_len = CMSG_LEN(sizeof attachment);
        std::memcpy(CMSG_DATA(control), &attachment, sizeof attachment);
    } else {
        envelope.header.msg_controllen = 0;
    }
    return ::sendmsg(m_socket.number(), &envelope.header, MSG_NOSIGNAL) >= 0;
}

Channel::Outcome Channel::receiveBytes(void *bytes, std::size_t size, Descriptor &attachment)
{
    Envelope envelope(bytes, size);
    const ssize_t received = ::recvmsg(m_socket.number(), &envelope.header, MSG_CMSG_CLOEXEC);
    // A peer that closed with a message unread is reported once, ahead of what it had sent.
    if (received < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET))
        return Outcome::Nothing;
    if (received <= 0)
        return Outcome::Closed;
    if (const cmsghdr *control = CMSG_FIRSTHDR(&envelope.header); control && control->cmsg_type == SCM_RIGHTS) {
        int number = -1;
        std::memcpy(&number, CMSG_DATA(control), sizeof number);
        attachment = Descriptor(number);
    }
    return Outcome::Received;
}

} // namespace warptally::wire
