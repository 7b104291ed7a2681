#include "model/attribution/python_stacks.h"

#include "model/base/text.h"
#include "model/trace/slice_stack_sweep.h"

#include <algorithm>
#include <format>
#include <map>

namespace warptally {

bool isUserPythonFile(std::string_view path)
{
    // The profiler strips `sys.path`, so a module of the standard library can be told only by its name. These are the
    // ones that call back into other code.
    static constexpr std::string_view excludedModules[] = {
        "torch",           "triton",      "abc.py",         "asyncio",      "concurrent", "contextlib.py",
        "copy.py",         "cProfile.py", "dataclasses.py", "functools.py", "importlib",  "inspect.py",
        "multiprocessing", "runpy.py",    "threading.py",   "typing.py",    "unittest",   "weakref.py"};
    if (path.empty() || path.starts_with('<') || path.contains("torchinductor_") || path.contains("inductor_cache/"))
        return false;
    if (const std::size_t packages = path.rfind("-packages/"); packages != std::string_view::npos)
        path.remove_prefix(path.find('/', packages) + 1);
    else if (path.contains("/lib/python3"))
        return false;
    return !std::ranges::contains(excludedModules, path.substr(0, path.find('/')));
}

std::string getFrameSource(std::string_view frameName)
{
    const std::size_t close = frameName.rfind("): ");
    const std::size_t open = frameName.rfind('(', close);
    if (close == std::string_view::npos || open == std::string_view::npos)
        return {};
    const auto line = parseInteger(frameName.substr(open + 1, close - open - 1));
    const std::string_view file = frameName.substr(0, open);
    return line && isUserPythonFile(file) ? std::format("{}:{}", file, *line) : std::string();
}

PythonStacks findPythonStacks(const Rank &rank)
{
    PythonStacks stacks;
    if (!std::ranges::contains(rank.tracks, SliceKind::Python, &Track::kind))
        return stacks;

    const ForwardOps forwardOps(rank);
    std::map<ThreadId, std::vector<std::pair<TimeRange, LaunchId>>> queries;
    for (const LaunchId id : rank.launches.ids()) {
        if (id == LaunchId::None)
            continue;
        const SliceRef slice = forwardOps.find(rank.launches[id]).value_or(rank.launches[id].call);
        queries[rank.tracks[slice.track].thread].emplace_back(rank.span(slice), id);
    }
    IdVector<ContextId, Context> allFrames{Context{}};
    stacks.innermost.resize(rank.launches.size());
    for (auto &[thread, spans] : queries) {
        const std::optional<TrackId> track = rank.findTrack(thread, SliceKind::Python);
        if (!track)
            continue;
        if (!std::ranges::is_sorted(spans))
            std::ranges::sort(spans);
        SliceStackSweep sweep(rank, {*track}, allFrames);
        for (const auto &[span, launch] : spans)
            stacks.innermost[launch] = sweep.findEnclosingContext(span);
    }

    IdVector<TypeId, std::optional<bool>> isUserType(rank.types.size());
    IdVector<ContextId, ContextId> userFrames(allFrames.size());
    for (const ContextId id : allFrames.ids()) {
        if (id == ContextId::None)
            continue;
        const auto [slice, parent] = allFrames[id];
        std::optional<bool> &isUser = isUserType[rank.typeId(slice)];
        isUser = isUser ? isUser : !getFrameSource(rank.type(slice).name).empty();
        userFrames[id] = *isUser ? stacks.frames.add({slice, userFrames[parent]}) : userFrames[parent];
    }
    for (ContextId &frame : stacks.innermost)
        frame = userFrames[frame];
    return stacks;
}

} // namespace warptally
