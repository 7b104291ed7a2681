#include "app/gui/capture/live_analysis.h"

#include "capture/client/live_trace.h"
#include "model/session/load_trace.h"

namespace warptally::gui {
namespace {

ShownCapture addCaptureWindow(const Recorder::Outcome &outcome, Paths files, Recipe recipe, Progress &progress)
{
    for (const std::filesystem::path &file : outcome.saved.files)
        files.push_back(normalizePath(file));
    recipe.traces = files;
    Session session({files, recipe}, progress);
    const Trace &trace = *session.getTrace(progress);

    // A time window counts what starts in it, and the GPU runs the last launches after the capture's end.
    TimeRange span = TimeRange::empty();
    for (const Rank &rank : trace.ranks) {
        if (!rank.captures.empty() && rank.captures.back().start >= outcome.span.start - millisecond)
            span.extendTo({rank.captures.back().start, rank.captures.back().end + 1});
    }
    std::string name = outcome.saved.name;
    while (recipe.findWindows(name))
        name += "_new";
    session.addWindows(makeTimeWindows(trace, name, {span}));
    return {session.getIndexedRun(progress), name};
}

} // namespace

bool holds(const Analysis &analysis, const capture::Process &process)
{
    return analysis.trace && std::ranges::any_of(analysis.trace->ranks, [&](const Rank &rank) {
               return rank.host == process.host && rank.processNames.contains(std::to_string(process.pid));
           });
}

std::optional<ShownCapture> showRecording(std::vector<capture::RankCapture> windows, const Analysis &earlier,
                                          Progress &progress)
{
    // Few enough to be computed several times a second.
    constexpr std::size_t maxRecords = 500'000;
    const bool isTail = capture::keepLatest(windows, maxRecords);
    std::optional<Trace> trace = capture::buildLiveTrace(windows, progress);
    if (!trace)
        return std::nullopt;
    Recipe recipe{.label = "Recording", .proposeSteady = false};
    if (std::ranges::any_of(windows,
                            [&](const capture::RankCapture &window) { return holds(earlier, window.process); }))
        recipe.rules = earlier.recipe.rules;
    ShownCapture shown{Session(std::move(*trace), recipe).getIndexedRun(progress)};
    shown.isTail = isTail;
    return shown;
}

ShownCapture showSaved(const Recorder::Outcome &outcome, const Analysis &earlier, Progress &progress)
{
    if (std::ranges::none_of(outcome.processes,
                             [&](const capture::Process &process) { return holds(earlier, process); }))
        return addCaptureWindow(outcome, {}, {}, progress);
    Paths files;
    for (const Source &source : earlier.trace->sources)
        files.push_back(source.path);
    Recipe recipe = earlier.recipe;
    recipe.origin = earlier.trace->origin();
    try {
        ShownCapture shown = addCaptureWindow(outcome, files, recipe, progress);
        shown.isJoined = true;
        return shown;
    } catch (const SeveralRuns &) {
        // Captures that lie hours apart are different runs.
        return addCaptureWindow(outcome, {}, {.rules = recipe.rules}, progress);
    }
}

} // namespace warptally::gui
