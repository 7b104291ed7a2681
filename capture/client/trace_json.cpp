#include "capture/client/trace_json.h"

#include "capture/client/capture_slices.h"
#include "capture/client/node_origins.h"
#include "loaders/io/kineto.h"
#include "loaders/json/capture_notes.h"
#include "loaders/json/trace_writer.h"
#include "model/base/text.h"

#include <absl/container/flat_hash_set.h>
#include <nlohmann/json.hpp>

#include <format>

namespace warptally::capture {
namespace {

using Json = nlohmann::ordered_json;
using ThreadKey = TraceWriter::ThreadKey;

Json header(const RankCapture &window)
{
    Json devices = Json::array();
    for (const auto &[id, device] : window.devices) {
        devices.push_back({{"id", id},
                           {"name", device.name.view()},
                           {"totalGlobalMem", device.memoryBytes},
                           {"computeMajor", device.computeMajor},
                           {"computeMinor", device.computeMinor},
                           {"numSms", device.multiprocessors}});
    }
    Json distributed{{"rank", window.rank}};
    if (window.process.worldSize)
        distributed["world_size"] = *window.process.worldSize;
    return {{"deviceProperties", devices},
            {"distributedInfo", distributed},
            {"host_name", window.process.host},
            {"displayTimeUnit", "ms"}};
}

Json trailer(const RankCapture &window, const WindowEvents &events)
{
    constexpr std::array endings{"not_yet", "request", "exit", "memory_cap", "cupti_failure", "lost"};
    Json about{{"version", 1},
               {"pid", window.process.pid},
               {"command", window.process.command},
               {"cupti_version", window.process.cuptiVersion},
               {"start_ns", std::to_string(window.span.start)},
               {"end_ns", std::to_string(window.span.end)},
               {"ended_by", endings.at(std::to_underlying(window.ending))},
               {"complete", window.isComplete()},
               {"problem", window.explanation},
               {"dropped_records", window.losses.droppedRecords},
               {"lost_buffers", window.losses.damagedBuffers + window.losses.unreturnedBuffers},
               {"no_python_stacks", window.process.noStacksReason},
               {"warnings", collectWarnings(window, events)}};
    about.update(makeLineageJson(getLineage(window)));
    return {{captureNotesKey, std::move(about)}};
}

} // namespace

void writeTraceJson(const std::filesystem::path &path, const RankCapture &window, const WindowEvents &events)
{
    // Far enough back that 0 means "no time", as in PyTorch's files, and near enough that a double holds each time.
    constexpr Ns day = 24 * hour;
    const Ns base = (window.span.start / day - 1) * day;
    TraceWriter writer(path, getMembers(header(window)), base);
    const auto onHost = [pid = std::to_string(window.process.pid)](std::uint64_t thread) {
        return ThreadKey{pid, std::to_string(thread)};
    };

    writer.nameProcess(onHost(0), window.process.command);
    for (const auto &[thread, name] : window.threadNames)
        writer.nameThread(onHost(thread), name);
    absl::flat_hash_set<CorrelationId> hasActivity;
    for (const wire::Activity &activity : events.activities)
        hasActivity.insert(CorrelationId{activity.correlation});
    absl::flat_hash_set<CorrelationId> hasFlow;
    absl::flat_hash_set<std::pair<std::string_view, std::string_view>> streams;
    const CaptureSlices capture = convertRecords(window, events);
    for (const CaptureSlices::Slice &slice : capture.slices) {
        using enum CaptureSlices::RecordType;
        const CaptureSlices::Template &shared = capture.templates[slice.templateIndex];
        const ThreadKey threadKey{shared.pid, shared.tid};
        const std::string arguments = shared.arguments.toJson(slice.values);
        if (shared.recordType == Activity && streams.emplace(shared.pid, shared.tid).second) {
            writer.nameProcess(threadKey, "GPU " + threadKey.pid);
            writer.nameThread(threadKey, "stream " + threadKey.tid);
        }
        const bool isTimed = slice.span.start != 0;
        if (shared.recordType == Mark)
            writer.instant(threadKey, shared.category, shared.name, slice.span.start, arguments);
        else
            writer.slice(threadKey, shared.category, shared.name, isTimed ? slice.span : TimeRange{base, base},
                         arguments);
        if (shared.recordType == Call && hasActivity.contains(slice.correlation) &&
            hasFlow.insert(slice.correlation).second)
            writer.flowStart(threadKey, kineto::launchFlowCategory, std::to_underlying(slice.correlation),
                             slice.span.start);
        if (shared.recordType == Activity && isTimed && hasFlow.contains(slice.correlation))
            writer.flowEnd(threadKey, kineto::launchFlowCategory, std::to_underlying(slice.correlation),
                           slice.span.start);
    }
    writer.finish(getMembers(trailer(window, events)));
}

} // namespace warptally::capture
