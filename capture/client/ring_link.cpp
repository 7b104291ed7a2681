#include "capture/client/ring_link.h"

#include <format>
#include <poll.h>
#include <set>

namespace warptally::capture {
namespace {

std::optional<wire::Channel> sendRingRequest(const std::string &launch, const RingRequest &request)
{
    auto channel = launch.empty() ? std::nullopt : wire::Channel::connectTo(getRingSocketPath(launch));
    return channel && channel->send(request) ? std::move(channel) : std::nullopt;
}

std::optional<RingReply> receiveRingReply(wire::Channel &channel, std::chrono::milliseconds timeout)
{
    pollfd watched{channel.descriptor(), POLLIN};
    ::poll(&watched, 1, static_cast<int>(timeout.count()));
    RingReply reply;
    wire::Descriptor attachment;
    if (channel.receive(reply, attachment) != wire::Channel::Outcome::Received)
        return std::nullopt;
    reply.stepCount = std::min<std::uint32_t>(reply.stepCount, reply.steps.size());
    return reply;
}

} // namespace

std::string getRingSocketPath(const std::string &launch)
{
    return std::format("{}/{}.ring", wire::getSocketDirectory(), launch);
}

std::optional<RingReply> queryRingBuffer(const Process &process)
{
    auto channel = sendRingRequest(process.launch, {});
    return channel ? receiveRingReply(*channel, std::chrono::seconds(3)) : std::nullopt;
}

std::optional<SavedRing> saveRingBuffers(const std::vector<Process> &processes, const std::filesystem::path &directory)
{
    RingRequest request{.kind = RingRequest::Kind::Save};
    request.directory = directory.empty() ? "" : std::filesystem::absolute(directory).native();
    std::vector<wire::Channel> channels;
    for (std::set<std::string> launches; const Process &process : processes) {
        if (auto channel =
                launches.insert(process.launch).second ? sendRingRequest(process.launch, request) : std::nullopt)
            channels.push_back(std::move(*channel));
    }
    if (channels.empty())
        return std::nullopt;

    SavedRing saved;
    std::set<std::filesystem::path> files;
    for (wire::Channel &channel : channels) {
        const std::optional<RingReply> reply = receiveRingReply(channel, std::chrono::minutes(10));
        saved.window.isComplete &= reply && reply->isComplete;
        if (!reply || !reply->errorMessage.view().empty())
            saved.window.warnings.emplace_back(reply ? reply->errorMessage.view() : "the ring buffer did not answer");
        if (!reply || reply->name.view().empty())
            continue;
        saved.window.name = reply->name.view();
        saved.window.activities += reply->activityCount;
        saved.span.extendTo(reply->span);
        for (const auto &entry : std::filesystem::directory_iterator(reply->directory.view())) {
            if (entry.path().filename().native().starts_with(saved.window.name + "-rank"))
                files.insert(entry.path());
        }
    }
    saved.window.files.assign(files.begin(), files.end());
    return saved;
}

} // namespace warptally::capture
