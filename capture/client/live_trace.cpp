#include "capture/client/live_trace.h"

#include "capture/client/capture_slices.h"
#include "capture/client/node_origins.h"
#include "loaders/io/kineto.h"
#include "model/session/runs.h"

#include <tbb/parallel_for.h>

namespace warptally::capture {
namespace {

ParsedProcess importWindow(const RankCapture &window)
{
    const WindowEvents events = selectEvents(window);
    const CaptureSlices capture = convertRecords(window, events);
    ParsedProcess file{.source = {.path = window.process.title()},
                       .statedRank = window.rank,
                       .warnings = collectWarnings(window, events)};
    SliceInserter writer(file.builder);
    std::vector<std::optional<SliceInserter::Kind>> kinds(capture.templates.size());
    for (const CaptureSlices::Slice &slice : capture.slices) {
        const CaptureSlices::Template &shared = capture.templates[slice.templateIndex];
        if (slice.span.start == 0 || shared.recordType == CaptureSlices::RecordType::Mark)
            continue;
        std::optional<SliceInserter::Kind> &kind = kinds[slice.templateIndex];
        if (!kind)
            kind = writer.findOrAddKind(shared.pid, shared.tid,
                                        {std::string(shared.name), std::string(shared.category),
                                         kineto::getSliceKind(shared.category, shared.name)},
                                        shared.arguments);
        writer.add(*kind, slice.span.start, slice.span.end, slice.correlation, slice.values);
    }
    Rank &rank = file.builder.rank;
    rank.host = window.process.host;
    rank.lineage = getLineage(window);
    for (const auto &[id, device] : window.devices)
        rank.deviceNames[std::to_string(id)] = device.name.view();
    return file;
}

/// The time from which the window holds about `maxRecords`.
Ns startOfLatest(const RankCapture &window, std::size_t maxRecords)
{
    std::size_t records = 0;
    for (std::size_t index = window.batches.size(); index-- > 0;) {
        const Batch &batch = *window.batches[index];
        if (records > maxRecords)
            return batch.reached;
        records += batch.activities.size() + batch.calls.size() + batch.ranges.size();
    }
    return window.span.start;
}

} // namespace

bool keepLatest(std::vector<RankCapture> &windows, std::size_t maxRecords)
{
    Ns start = -maxTimestamp;
    for (const RankCapture &window : windows) {
        if (const Ns latest = startOfLatest(window, maxRecords / windows.size()); latest > window.span.start)
            start = std::max(start, latest);
    }
    for (RankCapture &window : windows) {
        window.span.start = std::max(window.span.start, start);
        window.discardBefore(window.span.start);
    }
    return start != -maxTimestamp;
}

std::optional<Trace> buildLiveTrace(const std::vector<RankCapture> &windows, const Progress &progress)
{
    std::vector<ParsedProcess> files(windows.size());
    tbb::parallel_for(std::size_t{0}, files.size(),
                      [&](std::size_t index) { files[index] = importWindow(windows[index]); });
    std::erase_if(files, [](const ParsedProcess &file) {
        return std::ranges::find(file.builder.rank.tracks, SliceKind::Kernel, &Track::kind) ==
               file.builder.rank.tracks.end();
    });
    if (files.empty())
        return std::nullopt;
    Trace trace = assembleRun(std::move(files), progress);
    // CUPTI may still hold those records.
    for (Rank &rank : trace.ranks)
        rank.health.launchesWithoutActivity = 0;
    return trace;
}

} // namespace warptally::capture
