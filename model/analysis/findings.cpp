#include "model/analysis/findings.h"

#include "model/analysis/collective_summary.h"
#include "model/analysis/step_summary.h"
#include "model/base/demangle.h"
#include "model/base/text.h"
#include "model/trace/names.h"
#include "model/trace/parallel.h"
#include "model/trace/streams.h"

#include <format>

namespace warptally {
namespace {

/// A kernel's signature can fill a screen, and its function alone may be a launcher that all GEMMs share.
std::string abbreviateLabel(std::string_view label)
{
    static const Pattern excess(R"((?s)^(.{110}).{4,}$)");
    return excess.replaceAll(stripReturnType(label), R"(\1…)");
}

std::string_view getStallAdvice(const HostCallSiteName &target)
{
    static const Pattern allocation("Malloc|MemAlloc|HostAlloc|MemCreate|MemMap|HostRegister");
    static const Pattern loading("ModuleLoad|LibraryLoad|GraphInstantiate");
    if (allocation.matches(target.call))
        return "The allocator is asking the driver for memory. Warm up at the largest sizes, and keep its cache.";
    if (getCallRole(target.call) == CallRole::GraphLaunch)
        return "Tracing slows a graph's launch with every node. Time the step without the profiler before you act.";
    if (getCallRole(target.call) == CallRole::KernelLaunch || loading.matches(target.call))
        return "A launch this slow is usually loading its kernel. Warm up before you profile.";
    if (target.range.contains("DataLoader"))
        return "Give the data loader more workers, and pin its memory.";
    return "Do less on the host there, or do it off the step: ahead of need, or on a thread of its own.";
}

class Finder
{
public:
    Finder(const Analysis &analysis, const WindowSet &set, const Progress &progress)
        : m_analysis(analysis), m_activityTable(*analysis.activityTable), m_trace(*analysis.trace), m_set(set),
          m_collectives(analysis.getCollectives(progress)),
          m_time(addUp(splitTime(m_activityTable, m_collectives, set, progress))), m_startupEnd(findStartupEnd())
    {
    }

    PerformanceFindings find() &&
    {
        constexpr std::size_t maxListed = 6;
        if (m_time.gpus == 0)
            return {};
        findIdle();
        findCommunication();
        findCopies();
        findSlowSteps();
        findLargestUnit();
        std::ranges::stable_sort(m_found, std::greater(), &PerformanceFinding::cost);
        m_found.resize(std::min(m_found.size(), maxListed));
        return {std::move(m_found), getShareOfWall(m_time.idleByCause[indexOf(IdleCause::Unknown)])};
    }

private:
    [[nodiscard]] double getShareOfWall(Ns total) const
    {
        return double(total) / std::max(double(m_time.busy) + double(m_time.idle), 1.0);
    }

    /// `total` is added over all GPUs. Returns whether it is enough to be listed.
    bool add(Ns total, PerformanceFinding found)
    {
        constexpr double minShare = 0.01;
        found.cost = divideTime(total, m_time.gpus);
        found.share = getShareOfWall(total);
        if (found.share < minShare)
            return false;
        m_found.push_back(std::move(found));
        return true;
    }

    [[nodiscard]] NavigationTarget findLongestGap(IdleCause cause) const
    {
        const std::vector<ExplainedGap> &gaps = m_time.longestGaps;
        const auto gap =
            std::ranges::max_element(gaps, {}, [&](const ExplainedGap &one) { return one.byCause[indexOf(cause)]; });
        return gap == gaps.end() ? NavigationTarget() : RankSpan{gap->rank, gap->gap.span};
    }

    void findIdle()
    {
        // Shorter gaps are the usual cost of an operator, not the fault of one call site.
        constexpr Ns stall = 500 * microsecond;
        const IdleByCause &idle = m_time.idleByCause;
        Ns dispatch = idle[indexOf(IdleCause::HostLate)];
        RankSpan longest{{}, TimeRange::empty()};
        const IdleAttribution *worstSync = nullptr;
        for (const IdleAttribution &attribution : m_time.attributions) {
            if (attribution.cause == IdleCause::BlockingCall) {
                worstSync = worstSync ? worstSync : &attribution;
            } else if (attribution.total.mean() >= stall &&
                       add(attribution.total.ns,
                           {.kind = "host_stall",
                            .what = std::format("The GPU waits {} for the host in {}.",
                                                formatTimes(attribution.total.count), attribution.formatSite()),
                            .advice = std::string(getStallAdvice(attribution.site)),
                            .report = "time",
                            .target = RankSpan{attribution.rank, attribution.longest}})) {
                dispatch -= attribution.total.ns;
            } else if (attribution.longest.length() > longest.span.length()) {
                longest = {attribution.rank, attribution.longest};
            }
        }
        add(dispatch, {.kind = "host_bound",
                       .what = "The host launches work more slowly than the GPU runs it.",
                       .advice = "Launch less often: use CUDA graphs, compile the model, or raise the batch size.",
                       .report = "time",
                       .target = longest});
        if (worstSync) {
            add(idle[indexOf(IdleCause::BlockingCall)],
                {.kind = "blocking_calls",
                 .what = std::format("Syncs and blocking copies leave the GPU idle, most of all {}.",
                                     worstSync->formatSite()),
                 .advice =
                     "Keep values on the GPU, read them a step later, and copy from pinned memory without blocking.",
                 .report = "time",
                 .target = RankSpan{worstSync->rank, worstSync->longest}});
        }
        add(idle[indexOf(IdleCause::LaunchGap)], {.kind = "launch_gaps",
                                                  .what = "The GPU idles between kernels that are already launched.",
                                                  .advice = "Fuse short kernels, so that there are fewer gaps.",
                                                  .report = "time",
                                                  .target = findLongestGap(IdleCause::LaunchGap)});
        add(idle[indexOf(IdleCause::StreamWait)], {.kind = "stream_waits",
                                                   .what = "The GPU idles while work passes from stream to stream.",
                                                   .advice = "Keep work that cannot overlap on one stream.",
                                                   .report = "time",
                                                   .target = findLongestGap(IdleCause::StreamWait)});
    }

    /// Ranks that began profiling early wait in their first collective for the last one to begin.
    [[nodiscard]] Ns findStartupEnd() const
    {
        std::optional<std::pair<Ns, RankId>> latest;
        Ns earliest = maxTimestamp;
        Ns earliestEnd = maxTimestamp;
        for (const RankId id : m_trace.ranks.ids()) {
            if (m_collectives.ranks[id].calls.empty())
                continue;
            const Ns start = m_trace.ranks[id].captures.front().start - m_collectives.clocks[id].offset;
            latest = std::max(latest, std::optional(std::pair(start, id)));
            earliest = std::min(earliest, start);
            earliestEnd =
                std::min(earliestEnd, m_trace.ranks[id].captures.back().end - m_collectives.clocks[id].offset);
        }
        if (!latest)
            return -maxTimestamp;
        const auto [start, id] = *latest;
        const Ns arrival = m_collectives.ranks[id].calls.front().span.start - m_collectives.clocks[id].offset;
        constexpr Ns minSkew = millisecond;
        return earliestEnd < start || start - earliest < std::max(minSkew, (arrival - earliest) / 4) ? -maxTimestamp
                                                                                                     : arrival;
    }

    /// The exposed communication, and the waiting within it, before `end` on aligned clocks.
    [[nodiscard]] TimeSplit splitTimeBefore(Ns end) const
    {
        return addUp(mapRanks(m_trace, [&](RankId id) {
            std::vector<TimeRange> parts = getWallParts(m_trace.ranks[id], m_set, m_set.ranks[id]);
            for (TimeRange &part : parts)
                part.end = std::min(part.end, end + m_collectives.clocks[id].offset);
            std::erase_if(parts, [](TimeRange part) { return part.length() == 0; });
            return splitTime(m_activityTable, m_collectives, id, parts);
        }));
    }

    static std::string formatTimes(std::int64_t count) { return count == 1 ? "once" : groupDigits(count) + " times"; }

    [[nodiscard]] EventRef getEvent(RankId rank, Row activity) const
    {
        return {rank, m_trace.ranks[rank].activities.slice[activity]};
    }

    void findCommunication()
    {
        const TimeSplit startup = m_startupEnd == -maxTimestamp ? TimeSplit() : splitTimeBefore(m_startupEnd);
        const CollectiveSummary summary = summariseCollectives(m_trace, m_collectives, m_set, m_startupEnd);
        if (summary.wait > 0) {
            const CollectiveSummary::Straggler &worst = summary.stragglers.front();
            const Participant &last = m_collectives.participants[worst.worst->last];
            add(m_time.exposedWait - startup.exposedWait,
                {.kind = "straggler",
                 .what = std::format("Ranks wait for each other in collectives; {}.",
                                     describeStragglers(m_trace, summary.stragglers)),
                 .advice = "Follow the critical path to see what the late rank does before it arrives.",
                 .report = "collectives",
                 .target = getEvent(last.rank, m_collectives.getCall(last).activity)});
        }
        if (!summary.kinds.empty()) {
            const CollectiveSummary::Kind &kind =
                *std::ranges::max_element(summary.kinds, {}, [](const CollectiveSummary::Kind &one) {
                    return one.transfers.ns + one.unmatched.ns;
                });
            add(m_time.exposedCommunication - m_time.exposedWait - (startup.exposedCommunication - startup.exposedWait),
                {.kind = "exposed_communication",
                 .what = std::format("Communication runs with no compute beside it; most is {}.",
                                     getCommName(m_activityTable, kind.shape)),
                 .advice = summary.unmatchedKernels.ns > summary.matchedKernels.ns &&
                                   (m_trace.ranks.size() == 1 || !findMissingRanks(m_trace).empty())
                               ? "Open all ranks' traces, to tell waiting from transfer; then overlap it with compute."
                               : "Overlap it with compute, or send fewer bytes.",
                 .report = "collectives",
                 .target = getEvent(kind.example.first, kind.example.second)});
        }
    }

    void findCopies()
    {
        std::optional<std::pair<Ns, EventRef>> longest;
        const std::array copies{
            makeFilter(m_activityTable, Dimension::Kind, {std::string(getKindName(SliceKind::Copy))})};
        for (const RankId id : m_trace.ranks.ids()) {
            for (const Row row :
                 m_time.exposedCopies > 0 ? selectActivities(m_activityTable, m_set, id, copies) : std::vector<Row>())
                longest = std::max(
                    longest, std::optional(std::pair(m_trace.ranks[id].activities.duration[row], getEvent(id, row))));
        }
        if (!longest)
            return;
        const EventRef copy = longest->second;
        const std::string &name = m_trace.ranks[copy.rank].type(copy.slice).name;
        const bool isPageable = name.contains("Pageable");
        add(m_time.exposedCopies, {.kind = "exposed_copies",
                                   .what = std::format("Copies run with nothing beside them; the longest is {}.", name),
                                   .advice = isPageable ? "Pin the host's memory, and copy on a stream of its own."
                                                        : "Copy less, or on a stream of its own, ahead of need.",
                                   .report = "time",
                                   .target = copy});
    }

    void findSlowSteps()
    {
        constexpr std::size_t minSteps = 3;
        const StepSummary summary = summariseSteps(m_analysis, m_set, {});
        // A step's span starts on the clock that is furthest behind.
        Ns minOffset = 0;
        for (const auto &clock : m_collectives.clocks)
            minOffset = std::min(minOffset, clock.offset);
        Total excess;
        const StepSummary::Step *worst = nullptr;
        for (const StepSummary::Step &step : summary.steps) {
            // A prefill's time follows its prompt's length. The others are slow if a fifth longer than the median.
            const std::string_view phase = getStepPhase(step.name);
            if (step.mean.isComparable && step.mean.step.start - minOffset >= m_startupEnd && phase != "prefill" &&
                phase != "mixed" && summary.groups[step.group].steps.size() >= minSteps &&
                summary.excess(step) > step.mean.time / 6) {
                excess += {1, summary.excess(step)};
                worst = !worst || summary.excess(step) > summary.excess(*worst) ? &step : worst;
            }
        }
        if (!worst)
            return;
        add(std::min(excess.ns, maxTimestamp / m_time.gpus) * m_time.gpus,
            {.kind = "slow_steps",
             .what = std::format("{} of {} ran far longer than the median; the worst is step {}.", excess.count,
                                 formatCount(std::ssize(summary.steps), "step"), indexOf(worst->window)),
             .advice = "Compare it with the median step, to see what it did besides.",
             .report = "steps",
             .target = worst->mean.step});
    }

    /// A late end stamp is the profiler's fault. `rows` are by family and `dimension`.
    void subtractStretchedTime(Dimension dimension, std::vector<PivotRow> &rows) const
    {
        absl::flat_hash_map<PivotKey, Ns> stretchedTimes;
        for (const RankId id : m_trace.ranks.ids()) {
            const Rank &rank = m_trace.ranks[id];
            for (Row row = 0; rank.health.stretched > 0 && row < rank.activities.size(); ++row) {
                const Ns time = getStretchedTime(rank, rank.activities.slice[row]);
                if (time > 0 && m_set.ranks[id].windowByActivity[row] != WindowId::None)
                    stretchedTimes[{m_activityTable.ranks[id].label(rank, Dimension::Family, row),
                                    m_activityTable.ranks[id].label(rank, dimension, row)}] += time;
            }
        }
        for (PivotRow &row : rows) {
            if (const auto found = stretchedTimes.find(row.key); found != stretchedTimes.end())
                row.total.ns -= found->second;
        }
        std::ranges::stable_sort(rows, std::greater(), [](const PivotRow &row) { return row.total.ns; });
    }

    void findLargestUnit()
    {
        constexpr double minShare = 0.1;
        // A graph without names has a unit for each of its nodes, so there the kernel's name says more.
        for (const Dimension dimension : {Dimension::Unit, Dimension::Kernel}) {
            auto rows =
                pivot(m_activityTable, m_set, {Dimension::Family, dimension}, {makeKernelFilter(m_activityTable)});
            subtractStretchedTime(dimension, rows);
            const auto largest = std::ranges::find_if(
                rows, [&](const PivotRow &row) { return m_activityTable.labels[row.key[0]] != communicationFamily; });
            if (largest == rows.end() || getShareOfWall(largest->total.ns) < minShare)
                continue;
            const std::string &family = m_activityTable.labels[largest->key[0]];
            const std::string &label = m_activityTable.labels[largest->key[1]];
            if (label == "no context")
                continue;
            add(largest->total.ns,
                {.kind = "largest_unit",
                 .what = dimension == Dimension::Unit
                             ? std::format("The largest sum of kernels is {} in {}.", family, abbreviateLabel(label))
                             : std::format("The largest sum of one kernel is that of {}.", abbreviateLabel(label)),
                 .advice = "Of all kernels, making these faster would gain most.",
                 .report = "ledger",
                 .target = TilePath{{"family", family}, {m_activityTable.dimensions[dimension], label}}});
            return;
        }
    }

    const Analysis &m_analysis;
    const ActivityTable &m_activityTable;
    const Trace &m_trace;
    const WindowSet &m_set;
    const Collectives &m_collectives;
    TimeSplit m_time;
    /// On aligned clocks. Waiting before it is caused by the profiler's own start, not by the program.
    Ns m_startupEnd;
    std::vector<PerformanceFinding> m_found;
};

} // namespace

PerformanceFindings findPerformanceFindings(const Analysis &analysis, const WindowSet &set, const Progress &progress)
{
    return Finder(analysis, set, progress).find();
}

} // namespace warptally
