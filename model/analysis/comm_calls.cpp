#include "model/analysis/comm_calls.h"

#include "model/base/demangle.h"
#include "model/base/pattern.h"
#include "model/base/text.h"
#include "model/trace/names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <set>

namespace warptally {
namespace {

constexpr std::string_view nameArgument = "Collective name";

/// From the name of a kernel, a range or a collective, however it is spelt.
CommOp findOpByName(std::string_view name)
{
    static const std::pair<Pattern, CommOp> names[] = {
        {Pattern("(?i)reduce_?scatter"), CommOp::ReduceScatter},
        {Pattern("(?i)all_?reduce|cross_device_reduce|quick_?reduce"), CommOp::AllReduce},
        {Pattern("(?i)all_?gather"), CommOp::AllGather},
        {Pattern("(?i)all_?(to|2)_?all|A2A"), CommOp::AllToAll},
        {Pattern("(?i)barrier"), CommOp::Barrier},
        {Pattern("(?i)broadcast"), CommOp::Broadcast},
        {Pattern("(?i)send_?recv"), CommOp::SendRecv},
        {Pattern("(?i)(^|[:_])(send|recv)"), CommOp::PointToPoint},
        {Pattern("(^|:)_?reduce|Kernel_Reduce_"), CommOp::Reduce},
        {Pattern("(^|:)gather"), CommOp::Gather},
        {Pattern("(^|:)scatter"), CommOp::Scatter},
    };
    const auto *found = std::ranges::find_if(names, [&](const auto &entry) { return entry.first.matches(name); });
    return found == std::end(names) ? CommOp::Other : found->second;
}

/// By the name of a scalar type in `dtype` ("BFloat16") or in `Input type` ("c10::BFloat16").
std::optional<std::int64_t> getElementBytes(std::string_view type)
{
    static const std::pair<Pattern, int> sizes[] = {
        {Pattern("(?i)complex<double>|ComplexDouble"), 16}, {Pattern("(?i)double|long|int64|complex"), 8},
        {Pattern("(?i)half|float16|short|int16"), 2},       {Pattern("(?i)float[48]|byte|char|bool|int8"), 1},
        {Pattern(R"((?i)float|\bu?int(32)?\b)"), 4},
    };
    const auto *found = std::ranges::find_if(sizes, [&](const auto &entry) { return entry.first.matches(type); });
    return found == std::end(sizes) ? std::nullopt : std::optional<std::int64_t>(found->second);
}

std::optional<std::int64_t> times(std::optional<std::int64_t> a, std::optional<std::int64_t> b)
{
    std::int64_t product = 0;
    return a && b && *a >= 0 && *b >= 0 && !__builtin_mul_overflow(*a, *b, &product) ? std::optional(product)
                                                                                     : std::nullopt;
}

class CallReader
{
public:
    CallReader(const ActivityTable &activityTable, RankId id)
        : m_activityTable(activityTable), m_id(id), m_rank(activityTable.trace->ranks[id]),
          m_roles(getCallRoles(m_rank))
    {
    }

    RankCommCalls read()
    {
        const auto isCommunication = listCommunicationActivities(m_activityTable, m_id);
        const std::vector<LabelSetId> &labelSets = m_activityTable.ranks[m_id].labelSet;
        for (Row row = 0; row < labelSets.size(); ++row) {
            if (isCommunication[labelSets[row]] != 0)
                add(row);
        }
        inheritGroups();
        return std::move(m_result);
    }

private:
    /// A communicator has its own stream. So where all of a stream's kernels that state a group state the same one, the
    /// others on that stream are of it too: the profiler misses the arguments of some.
    void inheritGroups()
    {
        const auto getStream = [&](const CommCall &call) { return m_rank.activities.slice[call.activity].track; };
        absl::flat_hash_map<TrackId, std::optional<std::uint32_t>> statedShapes;
        for (const CommCall &call : m_result.calls) {
            const CommShape &shape = m_result.shapes[call.shape];
            if (!shape.statesGroup())
                continue;
            auto &stated = statedShapes.try_emplace(getStream(call), call.shape).first->second;
            if (stated && (m_result.shapes[*stated].group != shape.group ||
                           m_result.shapes[*stated].groupRanks != shape.groupRanks))
                stated.reset();
        }
        std::set<std::pair<TrackId, LabelId>> statedKernels;
        for (const CommCall &call : m_result.calls) {
            if (const CommShape &shape = m_result.shapes[call.shape]; shape.statesGroup() && !shape.peers)
                statedKernels.emplace(getStream(call), shape.kernel);
        }
        for (CommCall &call : m_result.calls) {
            // An engine's own all-reduce shares the compute stream with other groups' kernels.
            if (const CommShape &own = m_result.shapes[call.shape];
                own.statesGroup() || !statedKernels.contains({getStream(call), own.kernel}))
                continue;
            if (const auto stated = statedShapes[getStream(call)]) {
                CommShape shape = m_result.shapes[call.shape];
                shape.group = m_result.shapes[*stated].group;
                shape.groupRanks = m_result.shapes[*stated].groupRanks;
                shape.groupSize = m_result.shapes[*stated].groupSize;
                call.shape = internShape(shape);
            }
        }
    }

    std::uint32_t internShape(const CommShape &shape)
    {
        return getOrCompute(m_shapeIds, shape, [&] {
            m_result.shapes.push_back(shape);
            return static_cast<std::uint32_t>(m_result.shapes.size() - 1);
        });
    }

    [[nodiscard]] std::string text(SliceRef slice, std::string_view key) const
    {
        return formatJsonForDisplay(m_rank.argument(slice, key));
    }

    [[nodiscard]] std::optional<std::int64_t> number(SliceRef slice, std::string_view key) const
    {
        return parseInteger(stripZeroFraction(text(slice, key)));
    }

    [[nodiscard]] ArgumentTemplateId getTemplate(SliceRef slice) const
    {
        return m_rank.tracks[slice.track].argumentTemplate[slice.row];
    }

    bool describesCollective(SliceRef slice)
    {
        return getOrCompute(m_describes, getTemplate(slice),
                            [&] { return !m_rank.argument(slice, nameArgument).empty(); });
    }

    void add(Row row)
    {
        const SliceRef kernel = m_rank.activities.slice[row];
        std::optional<SliceRef> described = describesCollective(kernel) ? std::optional(kernel) : std::nullopt;
        std::optional<SliceRef> range;
        const LaunchId id = m_rank.activities.launch[row];
        // What is around a graph's launch says nothing about any one of its kernels.
        if (const Launch &launch = m_rank.launches[id];
            id != LaunchId::None && m_roles[m_rank.typeId(launch.call)] != CallRole::GraphLaunch) {
            for (ContextId op = launch.op; !described && op != ContextId::None; op = m_rank.contexts[op].parent) {
                if (describesCollective(m_rank.contexts[op].slice))
                    described = m_rank.contexts[op].slice;
            }
            // NCCL's own ranges lie inside PyTorch's.
            constexpr int maxDepth = 4;
            ContextId scope = launch.scope;
            for (int depth = 0; !range && scope != ContextId::None && depth < maxDepth;
                 ++depth, scope = m_rank.contexts[scope].parent) {
                if (m_rank.type(m_rank.contexts[scope].slice).name.starts_with("nccl:"))
                    range = m_rank.contexts[scope].slice;
            }
        }

        const LabelId name = m_activityTable.ranks[m_id].label(m_rank, Dimension::Kernel, row);
        CommShape shape = getOrCompute(
            m_byName,
            {name, range ? m_rank.typeId(*range) : TypeId{}, range ? getTemplate(*range) : ArgumentTemplateId{}},
            [&] { return inferShapeFromNames(name, range); });
        CommCall call{.span = m_rank.activities.span(row), .activity = row};
        if (described) {
            readArguments(*described, shape);
            call.sequence = shape.op == CommOp::PointToPoint ? -1 : number(*described, "Seq").value_or(-1);
        }
        call.shape = internShape(shape);
        m_result.calls.push_back(call);
    }

    /// Old traces have only the kernel's name, and a range such as `nccl:all_reduce` with its input's shape.
    [[nodiscard]] CommShape inferShapeFromNames(LabelId kernel, std::optional<SliceRef> range) const
    {
        CommShape shape{.op = range ? findOpByName(m_rank.type(*range).name) : CommOp::Other, .kernel = kernel};
        if (shape.op == CommOp::Other)
            shape.op = findOpByName(getFunctionName(m_activityTable.labels[kernel]));
        // An all-gather's input is one rank's share, and such a trace does not say of how many.
        if (!range || shape.op == CommOp::AllGather)
            return shape;
        static const Pattern oneTensor(R"(^\[\[(?<dims>\d[\d, ]*)\]\]$)");
        if (const auto dims = oneTensor.capture(text(*range, "Input Dims"))) {
            shape.bytes = getElementBytes(text(*range, "Input type"));
            for (const auto &dim : absl::StrSplit(dims->front(), ", "))
                shape.bytes = times(shape.bytes, parseInteger({dim.data(), dim.size()}));
        }
        return shape;
    }

    void readArguments(SliceRef slice, CommShape &shape)
    {
        const auto &[op, size] = getOrCompute(m_byTemplate, getTemplate(slice), [&] {
            return std::pair(findOpByName(text(slice, nameArgument)), getElementBytes(text(slice, "dtype")));
        });
        shape.op = op == CommOp::Other ? shape.op : op;
        if (const auto bytes = times(std::max(number(slice, "In msg nelems"), number(slice, "Out msg nelems")), size))
            shape.bytes = bytes;
        shape.group = text(slice, "Process Group Name");
        shape.groupRanks = text(slice, "Process Group Ranks");
        if (shape.groupRanks == "[]")
            shape.groupRanks.clear();
        if (const auto members = number(slice, "Group size"); members > 0)
            shape.groupSize = static_cast<int>(*members);
        if (shape.op != CommOp::PointToPoint)
            return;
        if (const auto to = number(slice, "Dst Rank"))
            shape.peers = {m_rank.number, static_cast<int>(*to)};
        else if (const auto from = number(slice, "Src Rank"))
            shape.peers = {static_cast<int>(*from), m_rank.number};
    }

    const ActivityTable &m_activityTable;
    RankId m_id;
    const Rank &m_rank;
    IdVector<TypeId, CallRole> m_roles;
    RankCommCalls m_result;
    absl::flat_hash_map<ArgumentTemplateId, bool> m_describes;
    absl::flat_hash_map<std::tuple<LabelId, TypeId, ArgumentTemplateId>, CommShape> m_byName;
    absl::flat_hash_map<ArgumentTemplateId, std::pair<CommOp, std::optional<std::int64_t>>> m_byTemplate;
    std::map<CommShape, std::uint32_t> m_shapeIds;
};

} // namespace

std::string_view getCommOpName(CommOp op)
{
    constexpr std::array<std::string_view, indexOf(CommOp::Other) + 1> names{
        "all_reduce", "all_gather", "reduce_scatter", "all_to_all", "barrier",   "broadcast",
        "reduce",     "gather",     "scatter",        "send_recv",  "send_recv", "other"};
    return names[indexOf(op)];
}

std::string getCommName(const ActivityTable &activityTable, const CommShape &shape)
{
    return shape.op == CommOp::Other ? getFunctionName(activityTable.labels[shape.kernel])
                                     : std::string(getCommOpName(shape.op));
}

bool waitsForAll(CommOp op)
{
    return op <= CommOp::Barrier || op >= CommOp::SendRecv;
}

std::optional<double> getBusFactor(CommOp op, int size)
{
    const double others = double(size - 1) / double(size);
    switch (op) {
    case CommOp::AllReduce:
        return 2 * others;
    case CommOp::AllGather:
    case CommOp::ReduceScatter:
    case CommOp::AllToAll:
    case CommOp::Gather:
    case CommOp::Scatter:
        return others;
    case CommOp::Broadcast:
    case CommOp::Reduce:
    case CommOp::PointToPoint:
        return 1;
    default:
        return std::nullopt;
    }
}

IdVector<LabelSetId, char> listCommunicationActivities(const ActivityTable &activityTable, RankId rank)
{
    const auto family = activityTable.labels.find(communicationFamily);
    IdVector<LabelSetId, char> flags;
    for (const LabelId label : activityTable.ranks[rank].columns[Dimension::Family])
        flags.add(char(label == family));
    return flags;
}

RankCommCalls readCommCalls(const ActivityTable &activityTable, RankId rank)
{
    return CallReader(activityTable, rank).read();
}

} // namespace warptally
