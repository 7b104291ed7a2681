#include "model/trace/health.h"

#include "model/base/text.h"

#include <format>
#include <set>

namespace warptally {
namespace {

using Level = Diagnostic::Level;

/// "rank 3", "ranks 0, 1, 2"
std::string formatRankList(const std::vector<int> &ranks)
{
    return std::format("rank{} {}", ranks.size() == 1 ? "" : "s", joinText(ranks, ", "));
}

class Assessor
{
public:
    explicit Assessor(const Trace &trace) : m_trace(trace)
    {
        for (const Rank &rank : trace.ranks)
            m_health.counts += rank.health;
    }

    Health assess() &&
    {
        checkSources();
        checkLosses();
        checkMissingRanks();
        for (const Diagnostic &diagnostic : m_trace.notes)
            m_health.add(diagnostic);
        checkStarts();
        checkStreams();
        checkEvents();
        std::ranges::stable_sort(m_health.diagnostics, {}, &Diagnostic::level);
        return std::move(m_health);
    }

private:
    using Count = std::int64_t RankHealth::*;

    [[nodiscard]] std::vector<int> findRanksWith(Count count) const
    {
        std::vector<int> ranks;
        for (const Rank &rank : m_trace.ranks) {
            if (rank.health.*count > 0)
                ranks.push_back(rank.number);
        }
        return ranks;
    }

    [[nodiscard]] std::string counted(Count count, std::string_view noun) const
    {
        return formatCount(m_health.counts.*count, noun);
    }

    void addIfAny(Count count, Diagnostic diagnostic)
    {
        diagnostic.count = m_health.counts.*count;
        diagnostic.ranks = findRanksWith(count);
        if (diagnostic.count > 0)
            m_health.add(std::move(diagnostic));
    }

    void checkSources()
    {
        std::set<std::filesystem::path> named;
        for (const Source &source : m_trace.sources) {
            if (source.errorMessage.empty() || !named.insert(source.path).second)
                continue;
            m_health.complete = false;
            Diagnostic diagnostic{.kind = source.rank ? "incomplete_file" : "unreadable_file",
                                  .what = std::format("{}: {}.", source.path.string(), source.errorMessage),
                                  .effect = "It is left out of all totals.",
                                  .advice =
                                      "Copy the file again, or record again and let the profiler finish writing."};
            if (source.rank) {
                diagnostic.effect = std::format("Only the {} that could be read count, so totals may be too low.",
                                                formatCount(static_cast<std::int64_t>(source.events), "event"));
                diagnostic.ranks = {*source.rank};
            }
            m_health.add(std::move(diagnostic));
        }
    }

    void checkLosses()
    {
        const Count lost = &RankHealth::launchesWithoutActivity;
        addIfAny(lost, {.kind = "lost_records",
                        .what = std::format("The profiler lost the records of {} on {}.", counted(lost, "launch"),
                                            formatRankList(findRanksWith(lost))),
                        .effect = "Totals are too low, and the GPU looks idle where those kernels ran.",
                        .advice = "Record fewer steps at a time, or give the profiler larger buffers."});
        addIfAny(&RankHealth::untimed, {.kind = "untimed",
                                        .what = std::format("Left out for want of a usable time: {}.",
                                                            counted(&RankHealth::untimed, "event")),
                                        .effect = "Such events move no total and no bound.",
                                        .advice = "This is a fault of the profiler. If they matter, record again."});
    }

    /// Opening one rank's file is a choice. Several with a hole among them are more likely an accident.
    void checkMissingRanks()
    {
        const std::vector<RankInterval> missing = findMissingRanks(m_trace);
        if (missing.empty())
            return;
        Diagnostic diagnostic{
            .kind = "missing_ranks",
            .level =
                std::ranges::count_if(m_trace.ranks, [](const Rank &rank) { return rank.worldSize.has_value(); }) > 1
                    ? Level::Warning
                    : Level::Note,
            .what = std::format("There is no trace of {} of the job.", formatRanks(missing)),
            .effect = "Totals cover only the ranks that are present, and a straggler may be among the others.",
            .advice = "If they were recorded, open their files too.",
            .count = 0};
        for (const auto &[first, last] : missing)
            diagnostic.count += last - first + 1;
        m_health.add(std::move(diagnostic));
    }

    /// A rank that starts late makes the others wait for it in their first collective.
    void checkStarts()
    {
        std::vector<const Rank *> ranks;
        for (const Rank &rank : m_trace.ranks) {
            if (!rank.captures.empty() && !rank.isSummary && rank.health.activities > 0)
                ranks.push_back(&rank);
        }
        if (ranks.size() < 2)
            return;
        const auto getStart = [](const Rank *rank) { return rank->captures.front().start; };
        const auto [first, last] = std::ranges::minmax(ranks, {}, getStart);
        const Ns apart = getStart(last) - getStart(first);
        // Short captures differ by as much as the hosts' clocks do.
        constexpr Ns noticeable = 100 * millisecond;
        if (apart < std::max(noticeable, first->captures.front().length() / 4))
            return;
        Diagnostic diagnostic{.kind = "late_start",
                              .what = std::format("Rank {} began profiling {} after rank {}.", last->number,
                                                  formatShortTime(apart), first->number),
                              .effect = "The earlier ranks' first collectives include that wait.",
                              .advice = "Put a barrier before the profiler starts, or read only the steady steps.",
                              .ranks = {first->number, last->number}};
        if (getStart(last) > first->captures.back().end) {
            diagnostic.what.replace(diagnostic.what.size() - 1, 1, ", which had finished by then.");
            diagnostic.effect = "They are added up as one run, but may be two, or their clocks may differ.";
            diagnostic.advice = "If they are two runs, open one at a time, or compare them with `warptally diff`.";
        }
        m_health.add(std::move(diagnostic));
    }

    void checkStreams()
    {
        const RankHealth &sum = m_health.counts;
        addIfAny(&RankHealth::stretched,
                 {.kind = "stretched_kernels",
                  .what = std::format("Still running after many later kernels of the same stream have ended: {}.",
                                      counted(&RankHealth::stretched, "kernel")),
                  .effect = std::format("If the end stamps are late, sums are up to {} too high.",
                                        formatShortTime(sum.stretchedTime)),
                  .advice = "Compare those kernels with their other runs, and go by busy time."});
        addIfAny(&RankHealth::incompleteReplays,
                 {.kind = "incomplete_replays",
                  .what = std::format("Queued work waits while no kernel is recorded, in or after {}.",
                                      counted(&RankHealth::incompleteReplays, "graph replay")),
                  .effect = std::format(
                      "If the graphs have loops whose later passes were not recorded, sums are up to {} too low.",
                      formatShortTime(sum.incompleteReplayTime)),
                  .advice = "Start the profiler before the graphs are instantiated."});
        addIfAny(&RankHealth::graphRows,
                 {.kind = "graphs_without_kernels",
                  .level = Level::Note,
                  .what = std::format("Recorded as one row, without the kernels inside: {}.",
                                      counted(&RankHealth::graphRows, "graph replay")),
                  .effect = std::format("That is {} which counts as busy and under graphs, but in no kernel's sum.",
                                        formatShortTime(sum.graphTime)),
                  .advice = "To see the kernels, record with `nsys profile --cuda-graph-trace=node`."});
        addIfAny(&RankHealth::overlaps,
                 {.kind = "overlaps",
                  .level = Level::Note,
                  .what = std::format("Started before the one before it on its stream had ended: {}.",
                                      counted(&RankHealth::overlaps, "activity")),
                  .effect = "Sums count the overlap twice; busy time counts it once.",
                  .advice = "This is usual with dependent launches. For elapsed time, go by busy."});
        addIfAny(&RankHealth::kernelsWithoutLaunch,
                 {.kind = "kernels_without_launch",
                  .level = Level::Note,
                  .what = std::format("The file has no launch for {}.",
                                      counted(&RankHealth::kernelsWithoutLaunch, "kernel")),
                  .effect = "The time counts in full, but no operator, module or range is known for it.",
                  .advice = "This is usual at a capture's start. Synchronise before profiling to avoid it."});
    }

    void checkEvents()
    {
        addIfAny(&RankHealth::repaired,
                 {.kind = "repaired",
                  .what = std::format("Broken JSON was repaired in {}.", counted(&RankHealth::repaired, "place")),
                  .effect = "Those events count in full; a name or an argument may be spelt differently.",
                  .advice = "Nothing needs doing. For other tools, `warptally cut` writes valid JSON."});
        addIfAny(
            &RankHealth::unclosed,
            {.kind = "unclosed_slices",
             .level = Level::Note,
             .what = std::format("Still open when recording stopped: {}.", counted(&RankHealth::unclosed, "slice")),
             .effect = "Each is drawn to the end of the capture. GPU totals are not affected.",
             .advice = "Nothing needs doing."});
        addIfAny(&RankHealth::unopened,
                 {.kind = "unopened_slices",
                  .level = Level::Note,
                  .what = std::format("Ended without having begun: {}.", counted(&RankHealth::unopened, "slice")),
                  .effect = "They are not drawn. GPU totals are not affected.",
                  .advice = "Nothing needs doing: they began before recording did."});
    }

    const Trace &m_trace;
    Health m_health;
};

} // namespace

void Health::add(Diagnostic diagnostic)
{
    if (diagnostic.level == Level::Warning)
        warnings.push_back(diagnostic.effect.empty() ? diagnostic.what : diagnostic.what + ' ' + diagnostic.effect);
    diagnostics.push_back(std::move(diagnostic));
}

std::string formatRanks(const std::vector<RankInterval> &ranks)
{
    const auto format = [](RankInterval interval) {
        return interval.first == interval.second ? std::to_string(interval.first)
                                                 : std::format("{}-{}", interval.first, interval.second);
    };
    return std::format("rank{} {}", ranks.size() == 1 && ranks[0].first == ranks[0].second ? "" : "s",
                       joinText(ranks | std::views::transform(format), ", "));
}

std::vector<RankInterval> findMissingRanks(const Trace &trace)
{
    int worldSize = 0;
    for (const Rank &rank : trace.ranks)
        worldSize = std::max(worldSize, rank.worldSize.value_or(0));
    std::vector<RankInterval> missing;
    int next = 0;
    for (const Rank &rank : trace.ranks) {
        if (next < std::min(rank.number, worldSize))
            missing.emplace_back(next, std::min(rank.number, worldSize) - 1);
        next = rank.number + 1;
    }
    if (next < worldSize)
        missing.emplace_back(next, worldSize - 1);
    return missing;
}

Health assessHealth(const Trace &trace)
{
    return Assessor(trace).assess();
}

} // namespace warptally
