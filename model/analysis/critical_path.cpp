#include "model/analysis/critical_path.h"

#include "model/analysis/dependencies.h"
#include "model/analysis/gaps.h"
#include "model/analysis/host_call_sites.h"
#include "model/trace/names.h"
#include "model/trace/parallel.h"

#include <variant>

namespace warptally {
namespace {

/// Adds up the pieces of the path, which arrive from last to first.
class PathWriter
{
public:
    PathWriter(const ActivityTable &activityTable, const Clocks &clocks)
        : m_activityTable(activityTable), m_clocks(clocks), m_flags(activityTable.ranks.size()),
          m_byLabelSet(activityTable.ranks.size()), m_quiet(activityTable.ranks.size())
    {
        m_path.hostSlices.resize(activityTable.ranks.size());
        for (const RankId id : activityTable.ranks.ids())
            m_flags[id].resize(activityTable.ranks[id].labelSet.size());
    }

    void beginWindow()
    {
        m_window = m_path.windows.add({});
        m_firstSegment = m_path.segments.size();
    }

    void beginPart(TimeRange part)
    {
        m_path.windows[m_window].span.extendTo(part);
        m_path.windows[m_window].wall += part.length();
        m_left = part;
    }

    [[nodiscard]] bool isDone() const { return m_left.length() == 0; }
    /// How far back the path has come, on the rank's own clock.
    [[nodiscard]] Ns now(RankId rank) const { return m_left.end + m_clocks[rank].offset; }

    // Each takes the path back to `from`, on the rank's own clock.
    void activity(PathKind kind, RankId rank, Row row)
    {
        const Activities &activities = m_activityTable.trace->ranks[rank].activities;
        const Ns time = onStream(kind, rank, row, activities.start[row]);
        if (time == 0)
            return;
        m_flags[rank][row] = true;
        m_byLabelSet[rank].resize(m_activityTable.ranks[rank].columns[Dimension::Unit].size());
        note(m_byLabelSet[rank][m_activityTable.ranks[rank].labelSet[row]], kind, {rank, activities.slice[row]}, time);
    }

    Ns onStream(PathKind kind, RankId rank, Row row, Ns from)
    {
        const Rank &own = m_activityTable.trace->ranks[rank];
        return extend(kind, rank, own.tracks[own.activities.slice[row].track].thread, true, from);
    }

    void hostItem(RankId rank, ThreadId thread, SliceRef slice, Ns from)
    {
        if (const Ns time = extend(PathKind::Host, rank, thread, false, from); time > 0) {
            m_path.hostSlices[rank].push_back(slice);
            note(m_byType[{rank, m_activityTable.trace->ranks[rank].typeId(slice)}], PathKind::Host, {rank, slice},
                 time);
        }
    }

    void quietHost(RankId rank, ThreadId thread, Ns from)
    {
        constexpr Ns worthAName = 100 * microsecond;
        const Ns end = now(rank);
        const Ns time = extend(PathKind::Host, rank, thread, false, from);
        if (time >= worthAName) {
            m_quiet[rank].intervals.push_back({thread, {end - time, end}});
            m_quiet[rank].segments.push_back(m_path.segments.size() - 1);
        } else if (time > 0) {
            add(m_unnamed, {PathKind::Host, {}, {1, time}, {m_left.end, m_left.end + time}});
        }
    }

    Ns extend(PathKind kind, RankId rank, std::optional<ThreadId> thread, bool isOnGpu, Ns from)
    {
        const TimeRange piece{std::max(from - m_clocks[rank].offset, m_left.start), m_left.end};
        if (piece.length() == 0)
            return 0;
        m_left.end = piece.start;
        const PathSegment *later = m_path.segments.size() > m_firstSegment ? &m_path.segments.back() : nullptr;
        if (!later || later->rank != rank || later->thread != thread || later->span.start != piece.end)
            m_path.segments.push_back({m_window, piece, rank, thread, isOnGpu});
        m_path.segments.back().span.start = piece.start;
        m_path.segments.back().byKind[indexOf(kind)] += piece.length();
        m_path.windows[m_window].byKind[indexOf(kind)] += piece.length();
        if (kind > PathKind::Copy && kind != PathKind::Host)
            add(m_gaps[indexOf(kind)], {kind, {}, {1, piece.length()}, piece});
        return piece.length();
    }

    CriticalPath finish() &&
    {
        for (const RankId id : m_activityTable.ranks.ids()) {
            const Rank &rank = m_activityTable.trace->ranks[id];
            for (const LabelSetId labelSet : m_byLabelSet[id].ids())
                share(m_activityTable.labels[m_activityTable.ranks[id].columns[Dimension::Unit][indexOf(labelSet)]],
                      m_byLabelSet[id][labelSet]);
            nameQuietIntervals(id, rank);
        }
        for (const auto &[key, own] : m_byType)
            share(m_activityTable.trace->ranks[key.first].types[key.second].name, own);
        share(std::string(betweenOperators), m_unnamed);
        for (const PathShare &gaps : m_gaps)
            share(std::string(getPathKindName(gaps.kind)), gaps);
        for (auto &[key, one] : m_shares)
            m_path.shares.push_back(std::move(one));
        std::ranges::stable_sort(m_path.shares, std::greater(), [](const PathShare &one) { return one.total.ns; });
        std::ranges::sort(m_path.segments, {},
                          [](const PathSegment &one) { return std::pair(one.window, one.span.start); });
        m_path.activities = std::make_shared<const ActivityFlags>(std::move(m_flags));
        return std::move(m_path);
    }

private:
    static constexpr std::string_view betweenOperators = "between operators";

    static void keepLongest(PathSegment &segment, SliceRef slice, Ns time)
    {
        if (time > segment.longestTime) {
            segment.longest = slice;
            segment.longestTime = time;
        }
    }

    void note(PathShare &own, PathKind kind, EventRef event, Ns time)
    {
        ++m_path.segments.back().count;
        keepLongest(m_path.segments.back(), event.slice, time);
        add(own, {kind, {}, {1, time}, {m_left.end, m_left.end + time}, event});
    }

    static void add(PathShare &all, const PathShare &more)
    {
        all.kind = more.kind;
        all.total += more.total;
        if (more.longestSpan.length() > all.longestSpan.length()) {
            all.longestSpan = more.longestSpan;
            all.example = more.example;
        }
    }

    void share(const std::string &name, const PathShare &own)
    {
        if (own.total.count > 0)
            add(m_shares.try_emplace({name, own.kind}, PathShare{own.kind, name}).first->second, own);
    }

    void nameQuietIntervals(RankId id, const Rank &rank)
    {
        const std::vector<HostCallSite> sites = findHostCallSites(rank, m_quiet[id].intervals);
        for (std::size_t index = 0; index < sites.size(); ++index) {
            HostCallSite site{.range = sites[index].range, .python = sites[index].python};
            if (site.range && isProfilerStep(rank.type(*site.range).name))
                site.range.reset();
            const auto slice = site.innermost(rank);
            const TimeRange span = m_quiet[id].intervals[index].span.shifted(-m_clocks[id].offset);
            const PathShare own{PathKind::Host, {}, {1, span.length()}, span};
            if (slice)
                keepLongest(m_path.segments[m_quiet[id].segments[index]], *slice, span.length());
            share(std::string(betweenOperators) +
                      (slice ? (site.range ? " in " : ", at ") + HostCallSiteName(rank, site).text() : ""),
                  own);
        }
    }

    struct Quiet {
        std::vector<ThreadSpan> intervals;
        std::vector<std::size_t> segments;
    };

    const ActivityTable &m_activityTable;
    const Clocks &m_clocks;
    CriticalPath m_path;
    WindowId m_window{};
    std::size_t m_firstSegment = 0;
    /// What the path has yet to cover, on aligned clocks.
    TimeRange m_left;
    ActivityFlags m_flags;
    IdVector<RankId, IdVector<LabelSetId, PathShare>> m_byLabelSet;
    std::map<std::pair<RankId, TypeId>, PathShare> m_byType;
    IdVector<RankId, Quiet> m_quiet;
    PathShare m_unnamed;
    std::array<PathShare, pathKindCount> m_gaps;
    std::map<std::pair<std::string, PathKind>, PathShare> m_shares;
};

/// Goes back from a window's end, always to whatever the present thing had to wait for last.
class Walker
{
public:
    Walker(const ActivityTable &activityTable, const Collectives &collectives, PathWriter &writer,
           const Progress &progress)
        : m_activityTable(activityTable), m_trace(*activityTable.trace), m_collectives(collectives), m_writer(writer),
          m_progress(progress), m_causes(m_trace.ranks.size()), m_communicates(m_trace.ranks.size()),
          m_copy(activityTable.labels.find(getKindName(SliceKind::Copy)))
    {
    }

    struct OnGpu {
        RankId rank;
        Row activity;
    };
    struct OnHost {
        RankId rank;
        ThreadId thread;
    };
    struct Lost {
        RankId rank;
    };
    using Position = std::variant<OnGpu, OnHost, Lost>;

    const DependencyResolver &getCauses(RankId rank)
    {
        if (!m_causes[rank]) {
            m_causes[rank] = std::make_unique<DependencyResolver>(m_trace.ranks[rank]);
            m_communicates[rank] = listCommunicationActivities(m_activityTable, rank);
        }
        return *m_causes[rank];
    }

    void walk(Position position)
    {
        // Time stamps that contradict each other can lead in a circle.
        constexpr int maxStepsInPlace = 10'000;
        for (int stepsInPlace = 0; !m_writer.isDone();) {
            m_progress.throwIfCancelled();
            const Ns before = m_writer.now({});
            if (stepsInPlace > maxStepsInPlace)
                position = std::visit([](const auto &index) { return Lost{index.rank}; }, position);
            position = std::visit([this](const auto &index) { return stepBack(index); }, position);
            stepsInPlace = m_writer.now({}) == before ? stepsInPlace + 1 : 0;
        }
    }

private:
    Position stepBack(OnGpu index)
    {
        getCauses(index.rank);
        const RankLabelColumns &labels = m_activityTable.ranks[index.rank];
        const LabelSetId labelSet = labels.labelSet[index.activity];
        const bool communicates = m_communicates[index.rank][labelSet] != 0;
        const bool copies = labels.columns[Dimension::Kind][indexOf(labelSet)] == m_copy;
        if (communicates)
            index = findLastToArrive(index);
        m_writer.activity(communicates ? PathKind::Communication
                          : copies     ? PathKind::Copy
                                       : PathKind::Compute,
                          index.rank, index.activity);

        const Rank &rank = m_trace.ranks[index.rank];
        const DependencyResolver::OfStart cause = getCauses(index.rank).ofStart(index.activity);
        const TimeRange gap{cause.time, rank.activities.start[index.activity]};
        const PathKind gapKind = gap.length() > maxLaunchGap ? PathKind::Unknown : PathKind::LaunchGap;
        if (cause.activity) {
            const bool changesStream =
                rank.activities.slice[*cause.activity].track != rank.activities.slice[index.activity].track;
            m_writer.onStream(changesStream ? PathKind::StreamWait : gapKind, index.rank, index.activity, cause.time);
            return OnGpu{index.rank, *cause.activity};
        }
        if (!cause.launch)
            return Lost{index.rank};
        m_writer.onStream(gapKind, index.rank, index.activity, rank.span(*cause.launch).end);
        return OnHost{index.rank, rank.tracks[cause.launch->track].thread};
    }

    [[nodiscard]] OnGpu findLastToArrive(OnGpu index) const
    {
        const Collectives::RankCalls &own = m_collectives.ranks[index.rank];
        const std::uint32_t call = own.find(index.activity).value();
        // A shorter wait is within the clocks' error.
        if (own.wait[call] <= microsecond)
            return index;
        const Participant &last = m_collectives.participants[m_collectives.matched[own.collective[call]].last];
        return {last.rank, m_collectives.getCall(last).activity};
    }

    Position stepBack(OnHost index)
    {
        const DependencyResolver &causes = getCauses(index.rank);
        const Ns now = m_writer.now(index.rank);
        const DependencyResolver::HostItem *item = causes.findPreviousItem(index.thread, now);
        if (!item || item->span.end < now) {
            const TimeRange quiet{item ? item->span.end : m_trace.ranks[index.rank].captures.front().start, now};
            const auto other = causes.findThreadHandoff(index.thread, quiet);
            m_writer.quietHost(index.rank, index.thread, other ? other->second : quiet.start);
            if (other)
                return OnHost{index.rank, other->first};
            return item ? Position(index) : Lost{index.rank};
        }
        const auto sync = causes.lastSync(index.thread, {item->span.start, now});
        m_writer.hostItem(index.rank, index.thread, item->slice, sync ? sync->first.end : item->span.start);
        if (!sync)
            return index;
        m_writer.extend(PathKind::Sync, index.rank, index.thread, false,
                        m_trace.ranks[index.rank].activities.span(sync->second).end);
        return OnGpu{index.rank, sync->second};
    }

    Position stepBack(Lost index)
    {
        m_writer.extend(PathKind::Unknown, index.rank, std::nullopt, false, -maxTimestamp);
        return index;
    }

    const ActivityTable &m_activityTable;
    const Trace &m_trace;
    const Collectives &m_collectives;
    PathWriter &m_writer;
    const Progress &m_progress;
    /// Made when the path first comes to a rank.
    IdVector<RankId, std::unique_ptr<DependencyResolver>> m_causes;
    IdVector<RankId, IdVector<LabelSetId, char>> m_communicates;
    std::optional<LabelId> m_copy;
};

/// One rank's share of a window during one capture, on its own clock.
struct Stay {
    RankId rank{};
    TimeRange span = TimeRange::empty();
    /// The window's activity that ends last.
    std::optional<Row> last;
};

IdVector<WindowId, std::vector<Stay>> getStays(const Rank &rank, RankId id, const RankWindows &windows)
{
    IdVector<WindowId, std::vector<Stay>> stays(windows.spans.size());
    for (const WindowId window : stays.ids()) {
        for (const TimeRange capture : rank.captures) {
            if (const TimeRange span = windows.spans[window].clippedTo(capture); span.length() > 0)
                stays[window].push_back({id, span});
        }
    }
    for (Row row = 0; row < rank.activities.size(); ++row) {
        if (windows.windowByActivity[row] == WindowId::None)
            continue;
        const TimeRange span = rank.activities.span(row);
        for (Stay &stay : stays[windows.windowByActivity[row]]) {
            if (stay.span.contains(span.start) && (!stay.last || span.end >= rank.activities.span(*stay.last).end))
                stay.last = row;
        }
    }
    return stays;
}

/// Covers one interval of a window in which some rank was always being recorded.
void walkPart(const Trace &trace, const Clocks &clocks, TimeRange part, const std::vector<Stay> &stays, Walker &walker,
              PathWriter &writer)
{
    const auto getEnd = [&](const Stay &stay) {
        const Ns offset = clocks[stay.rank].offset;
        const Ns end = stay.last ? trace.ranks[stay.rank].activities.span(*stay.last).end : stay.span.end;
        return std::tuple(part.contains(stay.span.start - offset), stay.last.has_value(), end - offset);
    };
    const Stay &stay = *std::ranges::max_element(stays, {}, getEnd);
    writer.beginPart(part);
    const auto thread = walker.getCauses(stay.rank).findLastActiveThread(writer.now(stay.rank));
    if (!stay.last)
        return walker.walk(thread ? Walker::Position(Walker::OnHost{stay.rank, *thread}) : Walker::Lost{stay.rank});
    // A time window may go on after its last activity.
    const Ns end = trace.ranks[stay.rank].activities.span(*stay.last).end;
    if (thread)
        writer.quietHost(stay.rank, *thread, end);
    else
        writer.extend(PathKind::Unknown, stay.rank, std::nullopt, false, end);
    walker.walk(Walker::OnGpu{stay.rank, *stay.last});
}

} // namespace

std::string_view getPathKindKey(PathKind kind)
{
    constexpr std::array<std::string_view, pathKindCount> keys{"compute",     "communication", "copies", "launch_gaps",
                                                               "stream_wait", "sync",          "host",   "unknown"};
    return keys[indexOf(kind)];
}

std::string_view getPathKindName(PathKind kind)
{
    constexpr std::array<std::string_view, pathKindCount> names{
        "compute", "communication", "copies", "launch gaps", "stream wait", "sync", "host", "not recorded"};
    return names[indexOf(kind)];
}

CriticalPath findCriticalPath(const ActivityTable &activityTable, const Collectives &collectives,
                              const WindowSet &windows, const Progress &progress)
{
    const Trace &trace = *activityTable.trace;
    const auto byRank = mapRanks(trace, [&](RankId id) { return getStays(trace.ranks[id], id, windows.ranks[id]); });
    PathWriter writer(activityTable, collectives.clocks);
    Walker walker(activityTable, collectives, writer, progress);
    for (const WindowId window : windows.spans.ids()) {
        std::vector<Stay> stays;
        std::vector<TimeRange> parts;
        for (const auto &own : byRank) {
            if (indexOf(window) < own.size())
                std::ranges::copy(own[window], std::back_inserter(stays));
        }
        parts.reserve(stays.size());
        for (const Stay &stay : stays)
            parts.push_back(stay.span.shifted(-collectives.clocks[stay.rank].offset));
        writer.beginWindow();
        for (const TimeRange part : mergeSpans(std::move(parts)))
            walkPart(trace, collectives.clocks, part, stays, walker, writer);
    }
    return std::move(writer).finish();
}

} // namespace warptally
