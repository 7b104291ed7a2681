#include "model/attribution/rank_structure.h"

#include "model/attribution/scope_names.h"
#include "model/attribution/stored_labels.h"
#include "model/base/demangle.h"
#include "model/trace/names.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace warptally {

class RankStructure::Builder
{
public:
    Builder(RankStructure &structure, const LaunchLabels &launches, const std::vector<GraphPosition> &positions,
            Labeller &labeller)
        : m_structure(structure), m_rank(structure.m_rank), m_launches(launches), m_positions(positions),
          m_labeller(labeller), m_forwardOps(m_rank)
    {
    }

    void build()
    {
        collectKernels();
        findPassStarts();
        std::vector<KernelSequence> sequences;
        for (const std::vector<LaunchedKernel> &kernels : m_kernelsByThread | std::views::values)
            addSequences(kernels, sequences);
        m_kernelsByThread.clear();
        m_structure.m_layers = inferLayers(std::move(sequences), m_rank.activities.size());
        if (m_structure.m_layers.kernels.empty())
            return;
        copyForwardPositions();
        copyToOtherActivities();
        for (const InferredLayers::Run &run : m_structure.m_layers.runs | std::views::drop(1)) {
            if (const auto time = m_rank.getLaunchTime(run.firstKernel))
                m_structure.m_runStarts.push_back(*time);
        }
        std::ranges::sort(m_structure.m_runStarts);
        for (const auto &[title, count] : m_mainCountByTitle)
            m_structure.m_dominantTitle = 10 * count >= 9 * m_mainCount ? title : m_structure.m_dominantTitle;
    }

private:
    struct KernelType {
        const KernelTraits *traits = nullptr;
        bool isInSingleKernelOp = false;
    };
    struct LaunchedKernel {
        Ns time = 0;
        Row row = 0;
        KernelType type;
    };
    struct BackwardLink {
        Row row = 0;
        Row forwardRow = 0;
        /// False where the forward operator launched nothing, so that `forwardRow` is only its neighbour.
        bool isExact = false;
    };
    static constexpr auto noThread = static_cast<ThreadId>(~0U);

    [[nodiscard]] bool isReplayed(Row row) const { return !m_positions.empty() && m_positions[row].graph != 0; }
    [[nodiscard]] const Launch &getLaunch(Row row) const { return m_rank.launches[m_rank.activities.launch[row]]; }

    KernelType getKernelType(Row row)
    {
        const TypeId type = m_rank.typeId(m_rank.activities.slice[row]);
        const LabelId op = isReplayed(row) ? LabelId{} : m_launches[m_rank.activities.launch[row]].unitAttribution.op;
        return getOrCompute(m_kernelTypes, {type, op}, [&] {
            const std::string kernel = demangle(m_rank.types[type].name);
            const std::string opName = m_labeller.text(op);
            const std::string family = m_labeller.text(m_labeller.getBuiltInFamily(m_labeller.label(kernel), op));
            return KernelType{&m_structure.m_traits.emplace_back(classifyKernel(kernel, family, opName)),
                              opName.starts_with("aten::") && (opName.ends_with("mm") || opName.contains("conv"))};
        });
    }

    /// A kernel without a launch precedes the next one of its stream that has one.
    void collectKernels()
    {
        const Activities &activities = m_rank.activities;
        IdVector<TrackId, std::optional<SliceRef>> nextCalls(m_rank.tracks.size());
        for (Row row = activities.size(); row-- > 0;) {
            const SliceRef slice = activities.slice[row];
            if (m_rank.type(slice).kind != SliceKind::Kernel)
                continue;
            std::optional<SliceRef> &call = nextCalls[slice.track];
            call = activities.launch[row] == LaunchId::None ? call : getLaunch(row).call;
            const ThreadId thread = call ? m_rank.tracks[call->track].thread : noThread;
            const KernelType type = getKernelType(row);
            m_kernelsByThread[thread].push_back({call ? m_rank.span(*call).start : activities.start[row], row, type});
            if (isMainRole(type.traits->role)) {
                ++m_mainCount;
                ++m_mainCountByTitle[m_launches[activities.launch[row]].partTitle];
            }
        }
        const auto getOrder = [](const LaunchedKernel &kernel) { return std::pair(kernel.time, kernel.row); };
        for (std::vector<LaunchedKernel> &kernels : m_kernelsByThread | std::views::values) {
            std::ranges::reverse(kernels);
            if (!std::ranges::is_sorted(kernels, {}, getOrder))
                std::ranges::sort(kernels, {}, getOrder);
        }
    }

    void findPassStarts()
    {
        IdVector<TypeId, bool> startsPass;
        for (const SliceType &type : m_rank.types) {
            // A layer may have a range `forward`, and a piecewise graph a range `replay` for each piece.
            startsPass.add(type.kind == SliceKind::Range &&
                           (isStepMarker(type.name) || type.name == "DistributedDataParallel.forward" ||
                            (isPassRange(type.name) && !type.name.contains("replay") && type.name != "forward")));
        }
        for (const Track &track : m_rank.tracks) {
            for (Row row = 0; track.kind == SliceKind::Range && row < track.size(); ++row) {
                if (startsPass[track.type[row]])
                    m_passStarts.push_back(track.start[row]);
            }
        }
        for (const TimeRange capture : m_rank.captures | std::views::drop(1))
            m_passStarts.push_back(capture.start);
        std::ranges::sort(m_passStarts);
    }

    /// Nothing unless the forward operator made at most one main call; a compiled function makes those of many layers.
    std::optional<BackwardLink> linkToForward(SliceRef forwardOp) const
    {
        constexpr std::ptrdiff_t maxKernelCount = 32;
        const auto found = m_kernelsByThread.find(m_rank.tracks[forwardOp.track].thread);
        if (found == m_kernelsByThread.end())
            return std::nullopt;
        const std::vector<LaunchedKernel> &kernels = found->second;
        const TimeRange span = m_rank.span(forwardOp);
        const auto begin = std::ranges::lower_bound(kernels, span.start, {}, &LaunchedKernel::time);
        std::optional<Row> mainRow;
        auto end = begin;
        for (; end != kernels.end() && end->time < span.end; ++end) {
            const KernelRole role = end->type.traits->role;
            const bool isSameCall = mainRow && role != KernelRole::Gemm && !isReplayed(end->row) &&
                                    getLaunch(*mainRow).op == getLaunch(end->row).op;
            if (end - begin == maxKernelCount || (isMainRole(role) && mainRow && !isSameCall))
                return std::nullopt;
            mainRow = !mainRow && isMainRole(role) ? end->row : mainRow;
        }
        if (begin == end)
            return BackwardLink{.forwardRow = (begin == kernels.begin() ? begin : begin - 1)->row};
        return BackwardLink{.forwardRow = mainRow.value_or(begin->row), .isExact = true};
    }

    /// Gradient buckets and FSDP's prefetching run beside the layers, at no fixed position.
    bool isBesideLayers(const Launch &launch)
    {
        const auto isExcluded = [&](ContextId id) {
            const TypeId type = m_rank.typeId(m_rank.contexts[id].slice);
            std::optional<bool> &known = m_isExcludedType[type];
            const std::string &name = m_rank.types[type].name;
            return *(known = known ? known : name.ends_with("::AccumulateGrad") || name.starts_with("FSDP::"));
        };
        constexpr int maxDepth = 6;
        for (ContextId id : {launch.op, launch.scope}) {
            for (int depth = 0; id != ContextId::None && depth < maxDepth; id = m_rank.contexts[id].parent, ++depth) {
                if (isExcluded(id))
                    return true;
            }
        }
        return false;
    }

    /// One sequence for each GPU and direction.
    void addSequences(const std::vector<LaunchedKernel> &kernels, std::vector<KernelSequence> &sequences)
    {
        struct OpenSequence {
            KernelSequence sequence;
            /// How many of `m_passStarts` lie before its last kernel.
            std::size_t passCount = 0;
            LaunchId lastLaunch = LaunchId::None;
            bool endsPass = false;
            /// The graphs with several mixers that ran since the pass began.
            absl::flat_hash_set<std::uint32_t> graphs;
            int replayMixerCount = 0;
        };
        std::map<std::pair<std::string_view, bool>, OpenSequence> open;
        std::vector<OpenSequence *> openByTrack(2 * m_rank.tracks.size());
        std::size_t passCount = 0;
        for (const auto &[time, row, type] : kernels) {
            const LaunchId launchId = m_rank.activities.launch[row];
            const Launch &launch = m_rank.launches[launchId];
            const Phase phase = m_launches[launchId].location.phase;
            if (launchId != LaunchId::None && isBesideLayers(launch))
                continue;
            const bool isBackward = phase == Phase::Backward;
            const auto forwardOp = isBackward && !isReplayed(row) ? m_forwardOps.find(launch) : std::nullopt;
            if (const auto link = forwardOp ? linkToForward(*forwardOp) : std::nullopt) {
                m_links.emplace_back(*link).row = row;
                continue;
            }

            const SliceRef slice = m_rank.activities.slice[row];
            OpenSequence *&current = openByTrack[2 * indexOf(slice.track) + (isBackward ? 1 : 0)];
            current = current ? current : &open[{m_rank.thread(slice).pid, isBackward}];
            if (phase == Phase::Optimizer) {
                current->endsPass = true;
                continue;
            }
            while (passCount < m_passStarts.size() && m_passStarts[passCount] <= time)
                ++passCount;
            bool startsPass = std::exchange(current->passCount, passCount) != passCount;
            startsPass = std::exchange(current->endsPass, false) || startsPass;

            // A graph that holds several layers and runs again begins the next pass.
            const bool startsLaunch = std::exchange(current->lastLaunch, launchId) != launchId;
            current->replayMixerCount = startsLaunch ? 0 : current->replayMixerCount;
            if (isReplayed(row)) {
                startsPass = startsPass || (startsLaunch && current->graphs.contains(m_positions[row].graph));
                const KernelRole role = type.traits->role;
                const bool followsOther =
                    !current->sequence.kernels.empty() && current->sequence.kernels.back().traits->role != role;
                if ((role == KernelRole::Attention || role == KernelRole::Softmax || role == KernelRole::Scan) &&
                    followsOther && ++current->replayMixerCount == 2)
                    current->graphs.insert(m_positions[row].graph);
            }
            if (startsPass && !current->graphs.empty())
                current->graphs.clear();
            current->sequence.isBackward = isBackward;
            current->sequence.kernels.push_back(
                {.traits = type.traits,
                 .row = row,
                 .opCall = type.isInSingleKernelOp ? static_cast<std::uint32_t>(launch.op) : 0,
                 .replay = isReplayed(row) ? static_cast<std::uint32_t>(launchId) + 1 : 0,
                 .startsPass = startsPass});
        }
        for (OpenSequence &one : open | std::views::values)
            sequences.push_back(std::move(one.sequence));
    }

    void copyForwardPositions()
    {
        std::vector<InferredLayers::Kernel> &kernels = m_structure.m_layers.kernels;
        for (const BackwardLink &link : m_links) {
            InferredLayers::Kernel &kernel = kernels[link.row] = kernels[link.forwardRow];
            if (!link.isExact)
                kernel.position = {getKernelType(link.row).traits->positionName, kernel.position.sublayer};
        }
    }

    /// A copy or memset has the position of the kernels that its operator launched.
    void copyToOtherActivities()
    {
        std::vector<InferredLayers::Kernel> &kernels = m_structure.m_layers.kernels;
        const Activities &activities = m_rank.activities;
        const auto isKernel = [&](Row row) { return m_rank.type(activities.slice[row]).kind == SliceKind::Kernel; };
        for (Row row = 0; row < activities.size(); ++row) {
            if (isKernel(row) || isReplayed(row) || getLaunch(row).op == ContextId::None)
                continue;
            for (const Row neighbor : {row + 1, row - 1}) {
                if (neighbor < activities.size() && isKernel(neighbor) && getLaunch(neighbor).op == getLaunch(row).op)
                    kernels[row] = kernels[neighbor];
            }
        }
    }

    RankStructure &m_structure;
    const Rank &m_rank;
    const LaunchLabels &m_launches;
    const std::vector<GraphPosition> &m_positions;
    Labeller &m_labeller;
    ForwardOps m_forwardOps;
    absl::flat_hash_map<std::pair<TypeId, LabelId>, KernelType> m_kernelTypes;
    IdVector<TypeId, std::optional<bool>> m_isExcludedType = IdVector<TypeId, std::optional<bool>>(m_rank.types.size());
    /// Each in order of launch.
    std::map<ThreadId, std::vector<LaunchedKernel>> m_kernelsByThread;
    std::vector<Ns> m_passStarts;
    std::vector<BackwardLink> m_links;
    std::int64_t m_mainCount = 0;
    absl::flat_hash_map<LabelId, std::int64_t> m_mainCountByTitle;
};

RankStructure::RankStructure(const Rank &rank, const LaunchLabels &launches,
                             const std::vector<GraphPosition> &positions, Labeller &labeller)
    : m_rank(rank), m_spansLayers(rank.contexts.size())
{
    if (!rank.isSummary && !hasStoredLocations(rank))
        Builder(*this, launches, positions, labeller).build();
}

bool RankStructure::spansLayers(ContextId scope)
{
    std::optional<bool> &known = m_spansLayers[scope];
    if (!known) {
        const TimeRange span = m_rank.span(m_rank.contexts[scope].slice);
        const auto first = std::ranges::lower_bound(m_runStarts, span.start);
        known = m_runStarts.end() - first >= 2 && first[1] <= span.end;
    }
    return *known;
}

} // namespace warptally
