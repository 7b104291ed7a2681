#include "capture/client/capture_slices.h"

#include "capture/client/stack_tree.h"
#include "model/attribution/graphs.h"
#include "model/trace/names.h"

#include <nlohmann/json.hpp>

#include <format>

namespace warptally::capture {
namespace {

class RecordConverter
{
public:
    using RecordType = CaptureSlices::RecordType;

    explicit RecordConverter(const RankCapture &window) : m_window(window), m_pid(std::to_string(window.process.pid))
    {
        for (const wire::GraphNode &node : window.graphNodes)
            m_stacksByNode[node.id] = node.stack;
    }

    void addRange(const HostRange &range, RecordType recordType)
    {
        const NvtxLabel &label = range.label;
        const RangeKey key{recordType,       range.thread,        label.name,
                           label.sizes,      range.domain.data(), label.sequence.has_value(),
                           label.isBackward, label.isOperator,    range.isClipped};
        const std::uint32_t index = getOrCompute(m_rangeTemplates, key, [&] {
            ArgumentTemplate arguments;
            if (label.sequence)
                arguments.addPlaceholder("Sequence number").add("Fwd thread id", label.isBackward);
            if (!label.sizes.empty() && nlohmann::json::accept(label.sizes))
                arguments.add("Input Dims", label.sizes);
            if (!range.domain.empty())
                arguments.addText("domain", range.domain);
            if (range.isClipped)
                arguments.add(clippedArgument, "true");
            return addTemplate({recordType, m_pid, std::to_string(range.thread),
                                recordType == RecordType::Mark ? "nvtx_mark" : getCategory(range), label.name,
                                std::move(arguments)});
        });
        CaptureSlices::Slice &slice = result.slices.emplace_back(index, range.span);
        if (label.sequence) {
            slice.correlation = makeAutogradLink(*label.sequence, label.isBackward);
            slice.values = {*label.sequence};
        }
    }

    void addStackSlice(const StackSlice &slice, std::string_view category)
    {
        const std::uint32_t index = getOrCompute(m_stackTemplates, {slice.thread, slice.name}, [&] {
            return addTemplate({RecordType::Range, m_pid, std::to_string(slice.thread), category, slice.name, {}});
        });
        result.slices.emplace_back(index, slice.span);
    }

    void addCall(const wire::Call &call)
    {
        if (call.stack != wire::StackId::None)
            m_stacksByCorrelation[call.correlation] = call.stack;
        const std::uint32_t index =
            getOrCompute(m_callTemplates, {call.thread, call.name, getCategory(call).data(), call.result}, [&] {
                ArgumentTemplate arguments;
                arguments.addPlaceholder("correlation");
                if (call.result != 0)
                    arguments.add("result", call.result);
                return addTemplate({RecordType::Call, m_pid, std::to_string(call.thread), getCategory(call),
                                    m_window.text(call.name), std::move(arguments)});
            });
        result.slices.push_back({index, {call.start, call.end}, CorrelationId{call.correlation}, {call.correlation}});
    }

    void addActivity(const wire::Activity &activity)
    {
        const bool isLaunched = activity.correlation != 0;
        const bool isReplayed = activity.graphNode != wire::NodeId::None;
        const PythonFrame &frame = m_window.frames.at(findStack(activity));
        const ActivityKey key{activity.type,   activity.name,      activity.device, activity.context,
                              activity.stream, activity.registers, activity.bytes,  activity.grid,
                              activity.block,  isLaunched,         isReplayed,      frame.callSite.data()};
        const std::uint32_t index = getOrCompute(m_activityTemplates, key, [&] {
            ArgumentTemplate arguments;
            arguments.add("device", activity.device).add("context", activity.context).add("stream", activity.stream);
            if (isLaunched)
                arguments.addPlaceholder("correlation");
            if (activity.type == wire::Activity::Type::Kernel) {
                arguments.add("registers per thread", activity.registers)
                    .add("shared memory", std::int64_t(activity.bytes));
                arguments.add("grid", std::format("{}", activity.grid)).add("block", std::format("{}", activity.block));
            } else {
                arguments.add("bytes", std::int64_t(activity.bytes));
            }
            if (!frame.callSite.empty())
                arguments.addText(callSiteArgument, frame.callSite).addText(callSiteOpArgument, frame.callSiteOp);
            if (isReplayed)
                arguments.addPlaceholder(graphIdArgument).addPlaceholder(graphNodeArgument);
            return addTemplate({RecordType::Activity, std::to_string(activity.device), std::to_string(activity.stream),
                                getCategory(activity), m_window.text(activity.name), std::move(arguments)});
        });
        CaptureSlices::Slice &slice = result.slices.emplace_back(index, TimeRange{activity.start, activity.end});
        if (isLaunched) {
            slice.correlation = CorrelationId{activity.correlation};
            slice.values = {activity.correlation};
        }
        if (isReplayed)
            slice.values.insert(slice.values.end(), {std::int64_t(activity.graph), std::int64_t(activity.graphNode)});
    }

    CaptureSlices result;

private:
    using Extents = decltype(wire::Activity::grid);
    using RangeKey =
        std::tuple<RecordType, std::uint32_t, std::string_view, std::string_view, const void *, bool, bool, bool, bool>;
    using ActivityKey = std::tuple<wire::Activity::Type, wire::TextId, std::int64_t, std::int64_t, std::int64_t,
                                   std::int64_t, std::uint64_t, Extents, Extents, bool, bool, const void *>;

    /// The stack of a graph's launch says nothing about any one of its kernels.
    [[nodiscard]] wire::StackId findStack(const wire::Activity &activity) const
    {
        const auto find = [](const auto &stacks, auto key) {
            const auto found = stacks.find(key);
            return found == stacks.end() ? wire::StackId::None : found->second;
        };
        return activity.graphNode != wire::NodeId::None ? find(m_stacksByNode, activity.graphNode)
                                                        : find(m_stacksByCorrelation, activity.correlation);
    }

    std::uint32_t addTemplate(CaptureSlices::Template shared)
    {
        result.templates.push_back(std::move(shared));
        return static_cast<std::uint32_t>(result.templates.size() - 1);
    }

    const RankCapture &m_window;
    std::string m_pid;
    absl::flat_hash_map<std::uint32_t, wire::StackId> m_stacksByCorrelation;
    absl::flat_hash_map<wire::NodeId, wire::StackId> m_stacksByNode;
    absl::flat_hash_map<std::pair<std::uint32_t, std::string_view>, std::uint32_t> m_stackTemplates;
    absl::flat_hash_map<RangeKey, std::uint32_t> m_rangeTemplates;
    absl::flat_hash_map<std::tuple<std::int64_t, wire::TextId, const void *, std::int64_t>, std::uint32_t>
        m_callTemplates;
    absl::flat_hash_map<ActivityKey, std::uint32_t> m_activityTemplates;
};

} // namespace

CaptureSlices convertRecords(const RankCapture &window, const WindowEvents &events)
{
    RecordConverter converter(window);
    converter.result.slices.reserve(events.ranges.size() + events.marks.size() + events.calls.size() +
                                    events.activities.size());
    for (const StackSlice &slice : makeStackSlices(window, events, StackTree::Content::Modules))
        converter.addStackSlice(slice, pythonStackCategory);
    for (const StackSlice &slice : makeStackSlices(window, events, StackTree::Content::Frames))
        converter.addStackSlice(slice, "python_function");
    for (const HostRange &range : events.ranges)
        converter.addRange(range, CaptureSlices::RecordType::Range);
    for (const HostRange &mark : events.marks)
        converter.addRange(mark, CaptureSlices::RecordType::Mark);
    for (const wire::Call &call : events.calls)
        converter.addCall(call);
    for (const wire::Activity &activity : events.activities)
        converter.addActivity(activity);
    return std::move(converter.result);
}

} // namespace warptally::capture
