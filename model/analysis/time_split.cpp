#include "model/analysis/time_split.h"

#include "model/analysis/synchronization.h"
#include "model/trace/names.h"
#include "model/trace/parallel.h"

#include <numeric>

namespace warptally {
namespace {

/// Calls `visit` with each piece of `span` that lies in one of the parts.
template <typename Visit>
void forEachPiece(const std::vector<TimeRange> &parts, TimeRange span, Visit &&visit)
{
    for (auto part = std::ranges::upper_bound(parts, span.start, {}, &TimeRange::end);
         part != parts.end() && part->start < span.end; ++part)
        visit(span.clippedTo(*part));
}

void measureUnions(const ActivityTable &activityTable, const Collectives &collectives, RankId id, const Gpus &gpus,
                   const std::vector<TimeRange> &parts, TimeSplit &split)
{
    struct Unions {
        BusyTime all;
        BusyTime compute;
        BusyTime communication;
        BusyTime computeOrCommunication;
        BusyTime computeOrWait;
    };
    const Activities &activities = activityTable.trace->ranks[id].activities;
    const RankLabelColumns &labels = activityTable.ranks[id];
    const Collectives::RankCalls &own = collectives.ranks[id];
    const auto copy = activityTable.labels.find(getKindName(SliceKind::Copy));
    std::vector<Unions> unions(gpus.devices.size());
    for (Row row = 0, call = 0; row < activities.size() && activities.start[row] < split.extent.end; ++row) {
        const bool communicates = call < own.calls.size() && own.calls[call].activity == row;
        const Ns waitEnd = communicates ? activities.start[row] + own.wait[call++] : maxTimestamp;
        const bool copies = labels.columns[Dimension::Kind][indexOf(labels.labelSet[row])] == copy;
        Unions &gpu = unions[gpus.ofTrack[activities.slice[row].track]];
        forEachPiece(parts, activities.span(row), [&](TimeRange piece) {
            gpu.all.add(piece);
            if (copies)
                return;
            (communicates ? gpu.communication : gpu.compute).add(piece);
            gpu.computeOrCommunication.add(piece);
            if (piece.start < waitEnd)
                gpu.computeOrWait.add(piece.clippedTo({piece.start, waitEnd}));
        });
    }
    for (const Unions &gpu : unions) {
        split.busy += gpu.all.total();
        split.compute += gpu.compute.total();
        split.communication += gpu.communication.total();
        split.exposedCommunication += gpu.computeOrCommunication.total() - gpu.compute.total();
        split.exposedWait += gpu.computeOrWait.total() - gpu.compute.total();
        split.exposedCopies += gpu.all.total() - gpu.computeOrCommunication.total();
    }
}

bool isLonger(const ExplainedGap &a, const ExplainedGap &b)
{
    return std::tuple(-a.gap.span.length(), a.rank, a.gap.span.start) <
           std::tuple(-b.gap.span.length(), b.rank, b.gap.span.start);
}

/// Joins the attributions of one cause and call site, and puts the longest first.
std::vector<IdleAttribution> joined(std::vector<IdleAttribution> attributions)
{
    std::map<std::pair<IdleCause, HostCallSiteName>, IdleAttribution> bySite;
    for (IdleAttribution &attribution : attributions) {
        IdleAttribution &known = bySite[{attribution.cause, attribution.site}];
        const Total total = attribution.total += known.total;
        if (std::pair(attribution.longestTime, -attribution.longest.start) >
            std::pair(known.longestTime, -known.longest.start))
            known = std::move(attribution);
        known.total = total;
    }
    attributions.clear();
    for (auto &[key, attribution] : bySite)
        attributions.push_back(std::move(attribution));
    std::ranges::stable_sort(attributions, std::greater(),
                             [](const IdleAttribution &attribution) { return attribution.total.ns; });
    return attributions;
}

class GapExplainer
{
public:
    GapExplainer(const Rank &rank, RankId id, TimeSplit &split) : m_rank(rank), m_id(id), m_waits(rank), m_split(split)
    {
    }

    /// `piece` is the part of the gap that counts.
    void explain(const Gap &gap, TimeRange piece)
    {
        IdleByCause byCause{};
        std::size_t interval = noInterval;
        const LaunchId launch = m_rank.activities.launch[gap.after];
        if (launch == LaunchId::None) {
            byCause[indexOf(IdleCause::Unknown)] = piece.length();
        } else {
            const SliceRef call = m_rank.launches[launch].call;
            const Ns launched = getQueuedTime(gap, m_rank.span(call));
            const std::size_t first = m_intervals.size();
            if (launched > piece.start)
                explainLateHost(gap, {gap.span.start, launched}, piece, byCause);
            if (const TimeRange queued = piece.clippedTo({launched, maxTimestamp}); queued.length() > 0) {
                const IdleCause cause = findQueuedCause(gap, launch, gap.span.end - std::max(launched, gap.span.start));
                byCause[indexOf(cause)] += queued.length();
                if (cause == IdleCause::BlockingCall)
                    attributeIdleTime(cause, {getThread(call), queued}, queued.length(), piece);
            }
            const auto maximum =
                std::max_element(m_samples.begin() + std::ptrdiff_t(first), m_samples.end(),
                                 [](const IdleSample &a, const IdleSample &b) { return a.time < b.time; });
            interval = maximum == m_samples.end() ? noInterval : maximum - m_samples.begin();
        }
        for (std::size_t index = 0; index < byCause.size(); ++index)
            m_split.idleByCause[index] += byCause[index];
        keepIfLong({{piece, gap.before, gap.after}, byCause, interval});
    }

    void finish()
    {
        const std::vector<HostCallSite> sites = findHostCallSites(m_rank, m_intervals);
        for (const LongGap &one : m_longest) {
            m_split.longestGaps.push_back(
                {m_id, one.gap, static_cast<IdleCause>(std::ranges::max_element(one.byCause) - one.byCause.begin()),
                 one.byCause,
                 one.interval == noInterval ? HostCallSiteName() : HostCallSiteName(m_rank, sites[one.interval])});
        }
        std::ranges::sort(m_split.longestGaps, isLonger);

        const auto getType = [&](const std::optional<SliceRef> &slice) {
            return slice ? indexOf(m_rank.typeId(*slice)) + 1 : 0;
        };
        absl::flat_hash_map<std::array<std::size_t, 5>, std::size_t> known;
        std::vector<IdleAttribution> attributions;
        for (std::size_t index = 0; index < sites.size(); ++index) {
            const HostCallSite &site = sites[index];
            const IdleSample &sample = m_samples[index];
            const std::array key{indexOf(sample.cause), getType(site.call), getType(site.op), getType(site.range),
                                 getType(site.python)};
            IdleAttribution &attribution = attributions[getOrCompute(known, key, [&] {
                attributions.push_back({.cause = sample.cause, .site = {m_rank, site}, .rank = m_id});
                return attributions.size() - 1;
            })];
            attribution.total += {1, sample.time};
            if (sample.time > attribution.longestTime) {
                attribution.longest = sample.gap;
                attribution.longestTime = sample.time;
            }
        }
        m_split.attributions = joined(std::move(attributions));
    }

private:
    static constexpr Ns maxStreamHandoff = 200 * microsecond;
    static constexpr std::size_t noInterval = ~std::size_t{0};

    struct IdleSample {
        IdleCause cause;
        Ns time;
        TimeRange gap;
    };
    struct LongGap {
        Gap gap;
        IdleByCause byCause;
        std::size_t interval;
    };

    [[nodiscard]] ThreadId getThread(SliceRef slice) const { return m_rank.tracks[slice.track].thread; }

    void attributeIdleTime(IdleCause cause, ThreadSpan interval, Ns time, TimeRange gap)
    {
        m_intervals.push_back(interval);
        m_samples.push_back({cause, time, gap});
    }

    /// Work is not queued while the host is still inside its launch call. A graph's launch queues its kernels one by
    /// one, and has held the GPU up only if a gap between them is long.
    [[nodiscard]] Ns getQueuedTime(const Gap &gap, TimeRange call) const
    {
        const bool isNewLaunch = m_rank.activities.launch[gap.before] != m_rank.activities.launch[gap.after];
        return isNewLaunch || gap.span.length() > maxLaunchGap ? std::min(call.end, gap.span.end) : call.start;
    }

    void explainLateHost(const Gap &gap, TimeRange late, TimeRange piece, IdleByCause &byCause)
    {
        // A host that has waited for the GPU has lost its lead, so the first launch after that is late by its fault.
        constexpr Ns refill = 100 * microsecond;
        const ThreadId thread = getThread(m_rank.launches[m_rank.activities.launch[gap.after]].call);
        auto blocked = m_waits.findBlockingCalls(thread, late);
        if (const LaunchId earlier = m_rank.activities.launch[gap.before]; blocked.empty() && earlier != LaunchId::None)
            blocked = m_waits.findBlockingCalls(getThread(m_rank.launches[earlier].call), late);

        const TimeRange counted = late.clippedTo(piece);
        Ns reached = counted.start;
        TimeRange longestFree = TimeRange::empty();
        const auto noteFree = [&](TimeRange free) {
            longestFree = free.length() > longestFree.length() ? free : longestFree;
        };
        for (const SynchronizationIndex::Blocking &call : blocked) {
            const Ns end = call.span.end + (call.span.start < late.start ? refill : 0);
            const TimeRange span = TimeRange{std::max(call.span.start, reached), end}.clippedTo(counted);
            if (span.length() == 0)
                continue;
            noteFree({reached, span.start});
            reached = span.end;
            byCause[indexOf(IdleCause::BlockingCall)] += span.length();
            attributeIdleTime(IdleCause::BlockingCall, {getThread(call.call), call.span}, span.length(), piece);
        }
        noteFree({reached, counted.end});
        const Ns free = counted.length() - byCause[indexOf(IdleCause::BlockingCall)];
        byCause[indexOf(IdleCause::HostLate)] = free;
        if (free > 0)
            attributeIdleTime(IdleCause::HostLate, {thread, longestFree}, free, piece);
    }

    /// An idle GPU starts queued work within microseconds. Longer delays have causes that the trace does not show, such
    /// as another process on the GPU or kernels that were not recorded; only another of its GPUs explains one.
    [[nodiscard]] IdleCause findQueuedCause(const Gap &gap, LaunchId launch, Ns queuedTime) const
    {
        const IdleCause cause = getCauseAfterLaunch(gap, launch);
        const bool isTooLong = cause == IdleCause::LaunchGap ? queuedTime > maxLaunchGap
                                                             : cause == IdleCause::StreamWait &&
                                                                   queuedTime > maxStreamHandoff && m_split.gpus == 1;
        return isTooLong ? IdleCause::Unknown : cause;
    }

    [[nodiscard]] IdleCause getCauseAfterLaunch(const Gap &gap, LaunchId launch) const
    {
        const Activities &activities = m_rank.activities;
        const bool changesStream = activities.slice[gap.before].track != activities.slice[gap.after].track;
        if (launch == activities.launch[gap.before])
            return changesStream ? IdleCause::StreamWait : IdleCause::LaunchGap;
        const SliceRef call = m_rank.launches[launch].call;
        const TimeRange span = m_rank.span(call);
        if (m_rank.type(activities.slice[gap.after]).kind == SliceKind::Copy &&
            !m_waits.findBlockingCalls(getThread(call), span).empty())
            return IdleCause::BlockingCall;
        if (span.end > gap.span.start)
            return IdleCause::LaunchGap;
        const SliceRef previous = m_rank.launches[static_cast<LaunchId>(indexOf(launch) - 1)].call;
        const Ns since =
            indexOf(launch) > 1 && previous.track == call.track ? m_rank.span(previous).start : -maxTimestamp;
        return changesStream || m_waits.findQueuedStreamWait(getThread(call), {since, span.start})
                   ? IdleCause::StreamWait
                   : IdleCause::LaunchGap;
    }

    void keepIfLong(const LongGap &one)
    {
        const auto order = [](const LongGap &gap) { return std::pair(-gap.gap.span.length(), gap.gap.span.start); };
        if (m_longest.size() == maxGapsListed) {
            if (order(one) >= order(m_longest.front()))
                return;
            std::ranges::pop_heap(m_longest, {}, order);
            m_longest.pop_back();
        }
        m_longest.push_back(one);
        std::ranges::push_heap(m_longest, {}, order);
    }

    const Rank &m_rank;
    RankId m_id;
    SynchronizationIndex m_waits;
    TimeSplit &m_split;
    /// Parallel: where to look for a call site, and what to attribute to it.
    std::vector<ThreadSpan> m_intervals;
    std::vector<IdleSample> m_samples;
    /// A heap with the shortest on top.
    std::vector<LongGap> m_longest;
};

} // namespace

std::string_view getCauseKey(IdleCause cause)
{
    constexpr std::array<std::string_view, idleCauses.size()> keys{"host_late", "blocking_sync_or_copy", "stream_wait",
                                                                   "launch_gaps", "unknown"};
    return keys[indexOf(cause)];
}

std::string_view getCauseName(IdleCause cause)
{
    constexpr std::array<std::string_view, idleCauses.size()> names{"host late", "blocking sync or copy", "stream wait",
                                                                    "launch gaps", "unexplained idle"};
    return names[indexOf(cause)];
}

std::string IdleAttribution::formatSite() const
{
    const std::string name = site.text();
    return name.empty() || isProfilerStep(name) ? "code between operators" : name;
}

std::string IdleAttribution::text() const
{
    return std::string(getCauseName(cause)) + ": " + formatSite();
}

std::vector<TimePart> getParts(const TimeSplit &split)
{
    std::vector<TimePart> parts{{"compute", split.compute},
                                {"exposed transfer", split.exposedCommunication - split.exposedWait},
                                {"waiting for a rank", split.exposedWait},
                                {"exposed copies", split.exposedCopies}};
    for (const IdleCause cause : idleCauses)
        parts.push_back({getCauseName(cause), split.idleByCause[indexOf(cause)]});
    return parts;
}

std::vector<TimeRange> getWallParts(const Rank &rank, const WindowSet &set, const RankWindows &windows)
{
    if (set.spec.isSteps && (!set.selected || windows.hasActivities())) {
        std::vector<TimeRange> parts;
        for (const TimeRange span : mergeSpans(windows.spans)) {
            for (std::size_t index = rank.findCapture(span.start);
                 index < rank.captures.size() && rank.captures[index].start < span.end; ++index)
                parts.push_back(span.clippedTo(rank.captures[index]));
        }
        return mergeSpans(std::move(parts));
    }
    const Activities &activities = rank.activities;
    std::vector<TimeRange> held = windows.spans;
    std::vector<TimeRange> hulls(rank.captures.size(), TimeRange::empty());
    std::size_t capture = 0;
    std::optional<Row> previous;
    for (Row row = 0; row < activities.size(); ++row) {
        const WindowId window = windows.windowByActivity[row];
        if (window == WindowId::None)
            continue;
        const TimeRange span = activities.span(row);
        while (span.start > rank.captures[capture].end && capture + 1 < hulls.size())
            ++capture;
        hulls[capture].extendTo(span);
        held[indexOf(window)].extendTo(span);
        // A stall between two steps is part of them.
        if (set.spec.marker && previous == row - 1 && windows.windowByActivity[row - 1] != window)
            held.push_back({activities.start[row - 1], span.start});
        previous = row;
    }
    std::vector<TimeRange> parts;
    for (const TimeRange span : mergeSpans(std::move(held))) {
        for (const TimeRange hull : hulls)
            parts.push_back(span.clippedTo(hull));
    }
    return mergeSpans(std::move(parts));
}

TimeSplit splitTime(const ActivityTable &activityTable, const Collectives &collectives, RankId id,
                    const std::vector<TimeRange> &parts)
{
    const Rank &rank = activityTable.trace->ranks[id];
    const Gpus gpus(rank);
    TimeSplit split;
    if (parts.empty() || gpus.devices.empty())
        return split;
    split.gpus = static_cast<int>(gpus.devices.size());
    for (const TimeRange part : parts) {
        split.extent.extendTo(part);
        split.wall += part.length();
    }
    measureUnions(activityTable, collectives, id, gpus, parts, split);
    split.idle = std::min(split.wall, maxTimestamp / split.gpus) * split.gpus - split.busy;

    GapExplainer explainer(rank, id, split);
    forEachGap(rank, gpus, [&](const Gap &gap) {
        forEachPiece(parts, gap.span, [&](TimeRange piece) { explainer.explain(gap, piece); });
    });
    explainer.finish();
    split.idleByCause[indexOf(IdleCause::Unknown)] +=
        split.idle - std::reduce(split.idleByCause.begin(), split.idleByCause.end());
    return split;
}

IdVector<RankId, TimeSplit> splitTime(const ActivityTable &activityTable, const Collectives &collectives,
                                      const WindowSet &set, const Progress &progress)
{
    return mapRanks(*activityTable.trace, [&](RankId id) {
        progress.throwIfCancelled();
        return splitTime(activityTable, collectives, id,
                         getWallParts(activityTable.trace->ranks[id], set, set.ranks[id]));
    });
}

TimeSplit addUp(std::span<const TimeSplit> ranks)
{
    const auto add = [](Ns &sum, Ns time) { sum += std::min(time, maxTimestamp - sum); };
    TimeSplit all;
    for (const TimeSplit &rank : ranks) {
        all.extent.extendTo(rank.extent);
        all.gpus += rank.gpus;
        for (const auto figure :
             {&TimeSplit::wall, &TimeSplit::busy, &TimeSplit::idle, &TimeSplit::compute, &TimeSplit::communication,
              &TimeSplit::exposedCommunication, &TimeSplit::exposedWait, &TimeSplit::exposedCopies})
            add(all.*figure, rank.*figure);
        for (std::size_t index = 0; index < idleCauses.size(); ++index)
            add(all.idleByCause[index], rank.idleByCause[index]);
        std::ranges::copy(rank.longestGaps, std::back_inserter(all.longestGaps));
        std::ranges::copy(rank.attributions, std::back_inserter(all.attributions));
    }
    std::ranges::sort(all.longestGaps, isLonger);
    all.longestGaps.resize(std::min(all.longestGaps.size(), maxGapsListed));
    all.attributions = joined(std::move(all.attributions));
    return all;
}

} // namespace warptally
