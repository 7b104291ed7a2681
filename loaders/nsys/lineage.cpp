#include "loaders/nsys/lineage.h"

#include "model/trace/names.h"
#include "model/trace/slice_stack_sweep.h"

namespace warptally::nsys {
namespace {

/// Tells what was open on one thread at each time asked for. Times must not go back.
class ThreadSweep
{
public:
    ThreadSweep(const RankBuilder &builder, const std::string &pid, const std::string &tid)
        : m_rank(builder.rank),
          m_scopes(m_rank, getTracks(builder, pid, tid, {SliceKind::Range, SliceKind::Module, SliceKind::Operator}),
                   m_contexts),
          m_calls(m_rank, getTracks(builder, pid, tid, {SliceKind::Call}), m_contexts)
    {
    }

    ContextId findEnclosingContext(Ns time) { return m_scopes.findEnclosingContext({time, time}); }

    [[nodiscard]] GraphLineage::Origin getFrames(ContextId id) const
    {
        // Outer frames beyond this would only repeat, at a cost that grows with the square of the depth.
        constexpr std::size_t maxDepth = 256;
        GraphLineage::Origin frames;
        for (std::size_t depth = 0; id != ContextId::None && depth < maxDepth; id = m_contexts[id].parent, ++depth) {
            const SliceRef slice = m_contexts[id].slice;
            const SliceType &type = m_rank.type(slice);
            if (type.category != libraryRangeCategory) {
                frames.push_back(
                    {type.name, type.kind == SliceKind::Operator, std::string(m_rank.argument(slice, "Input Dims"))});
            }
        }
        std::ranges::reverse(frames);
        return frames;
    }

    /// A node that is made while a graph is copied says nothing of where its original was captured.
    bool isCopyingGraph(Ns time)
    {
        const ContextId call = m_calls.findEnclosingContext({time, time});
        const std::string_view name =
            call == ContextId::None ? std::string_view() : std::string_view(m_rank.type(m_contexts[call].slice).name);
        return name.contains("GraphInstantiate") || name.contains("GraphClone");
    }

private:
    static std::vector<TrackId> getTracks(const RankBuilder &builder, const std::string &pid, const std::string &tid,
                                          std::initializer_list<SliceKind> kinds)
    {
        std::vector<TrackId> tracks;
        const auto thread = builder.threadIds.find({pid, tid});
        if (thread == builder.threadIds.end())
            return tracks;
        for (const SliceKind kind : kinds) {
            if (const auto track = builder.trackIds.find({thread->second, kind}); track != builder.trackIds.end())
                tracks.push_back(track->second);
        }
        return tracks;
    }

    const Rank &m_rank;
    IdVector<ContextId, Context> m_contexts{Context{}};
    SliceStackSweep m_scopes;
    SliceStackSweep m_calls;
};

void addCapturedNodes(const RankBuilder &builder, const std::vector<const NodeEvent *> &byTime, GraphLineage &lineage)
{
    const std::string pid = pidText(getProcess(byTime.front()->globalTid));
    ThreadSweep mainThread(builder, pid, pid);
    std::map<std::int64_t, ThreadSweep> threads;
    absl::flat_hash_map<std::tuple<std::int64_t, ContextId, ContextId>, OriginId> origins;
    for (const NodeEvent *event : byTime) {
        const std::string tid = tidText(event->globalTid);
        ThreadSweep &thread = threads.try_emplace(event->globalTid, builder, pid, tid).first->second;
        if (thread.isCopyingGraph(event->time))
            continue;
        const ContextId directContext = thread.findEnclosingContext(event->time);
        const ContextId inheritedContext = tid == pid ? ContextId::None : mainThread.findEnclosingContext(event->time);
        const OriginId origin = getOrCompute(origins, {event->globalTid, directContext, inheritedContext}, [&] {
            GraphLineage::Origin frames = thread.getFrames(directContext);
            // Autograd's thread names only operators, so it inherits, as its launches do outside graphs.
            if (std::ranges::all_of(frames, &GraphLineage::Frame::isOperator)) {
                GraphLineage::Origin inherited = mainThread.getFrames(inheritedContext);
                std::erase_if(inherited, [](const GraphLineage::Frame &frame) { return frame.isOperator; });
                frames.insert(frames.begin(), inherited.begin(), inherited.end());
            }
            return lineage.addOrigin(frames);
        });
        lineage.setOrigin(event->node, origin);
    }
}

} // namespace

GraphLineage traceLineage(const RankBuilder &builder, std::span<const NodeEvent> events)
{
    // A clone has a second row that names no original.
    absl::flat_hash_map<GraphNodeId, const NodeEvent *> births;
    births.reserve(events.size());
    for (const NodeEvent &event : events) {
        const NodeEvent *&birth = births.try_emplace(event.node, &event).first->second;
        if (event.original ? !birth->original : !birth->original && event.time < birth->time)
            birth = &event;
    }
    std::vector<const NodeEvent *> captured;
    for (const NodeEvent &event : events) {
        if (!event.original && births[event.node] == &event)
            captured.push_back(&event);
    }
    GraphLineage lineage;
    if (captured.empty())
        return lineage;
    std::ranges::stable_sort(captured, {}, &NodeEvent::time);
    addCapturedNodes(builder, captured, lineage);

    constexpr int maxGenerations = 64;
    for (const auto &[node, birth] : births) {
        const NodeEvent *ancestor = birth;
        for (int generation = 0; ancestor && ancestor->original && generation < maxGenerations; ++generation) {
            const auto found = births.find(*ancestor->original);
            ancestor = found == births.end() ? nullptr : found->second;
        }
        if (!ancestor || ancestor->original)
            continue;
        if (const auto origin = lineage.nodes().find(ancestor->node); origin != lineage.nodes().end())
            lineage.setOrigin(node, origin->second);
    }
    return lineage;
}

} // namespace warptally::nsys
