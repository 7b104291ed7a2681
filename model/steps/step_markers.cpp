#include "model/steps/host_steps.h"
#include "model/steps/step_source.h"
#include "model/trace/names.h"

#include <absl/container/flat_hash_set.h>

#include <format>
#include <ranges>

namespace warptally {
namespace {

/// The ranges whose names differ only in their numbers.
struct RangeSeries {
    std::string exampleName;
    std::vector<TimeRange> spans;
    absl::flat_hash_set<TypeId> types;
};

std::map<std::string, RangeSeries> collectRangeSeries(const Rank &rank, Ns warmUpEnd)
{
    static const Pattern digits(R"(\d+)");
    static const Pattern excluded(std::format("{}|{}|{}", warmUpPattern, layerRangePattern, optimizerRangePattern));
    std::map<std::string, RangeSeries> seriesByPattern;
    IdVector<TypeId, RangeSeries *> seriesByType(rank.types.size());
    for (const TypeId id : rank.types.ids()) {
        const SliceType &type = rank.types[id];
        if (type.kind != SliceKind::Range || isFrameworkRange(type.name) || excluded.matches(type.name))
            continue;
        // The usual spelling where it is enough, since users copy it into recipes.
        const std::string pattern = digits.matches(normalizeNumbers(type.name))
                                        ? '^' + digits.replaceAll(Pattern::escape(type.name), R"(\\d+)") + '$'
                                        : makeRangePattern(type.name);
        seriesByType[id] = &seriesByPattern[pattern];
        seriesByType[id]->exampleName = type.name;
    }
    for (const Track &track : rank.tracks) {
        for (Row row = 0; track.kind == SliceKind::Range && row < track.size(); ++row) {
            if (RangeSeries *series = seriesByType[track.type[row]]; series && track.start[row] >= warmUpEnd) {
                series->spans.push_back(track.span(row));
                series->types.insert(track.type[row]);
            }
        }
    }
    return seriesByPattern;
}

/// Whether most of `counts` lie within a tenth of their median.
bool areSimilar(std::vector<std::int64_t> counts)
{
    const auto middle = counts.begin() + std::ssize(counts) / 2;
    std::ranges::nth_element(counts, middle);
    const auto isNear = [median = *middle](std::int64_t count) { return 10 * std::abs(count - median) <= median; };
    return 3 * std::ranges::count_if(counts, isNear) >= 2 * std::ssize(counts);
}

std::optional<std::string> findRepeatingRange(const Rank &rank, Ns warmUpEnd)
{
    static const Pattern stepWord(R"((?i)step|iter|batch)");
    static const Pattern digit(R"(\d)");
    std::vector<Ns> launchTimes;
    for (const Launch &launch : rank.launches | std::views::drop(1)) {
        if (const Ns time = rank.span(launch.call).start; time >= warmUpEnd)
            launchTimes.push_back(time);
    }
    if (launchTimes.empty())
        return std::nullopt;
    std::ranges::sort(launchTimes);

    std::optional<std::tuple<bool, Ns, std::string>> best;
    for (auto &[pattern, series] : collectRangeSeries(rank, warmUpEnd)) {
        std::ranges::sort(series.spans, {}, [](TimeRange span) { return std::pair(span.start, -span.end); });
        std::vector<std::int64_t> launchCounts;
        std::int64_t launchCount = 0;
        Ns wall = 0;
        for (Ns reached = -maxTimestamp; const TimeRange span : series.spans) {
            if (span.end <= reached)
                continue;
            const Ns start = std::max(span.start, std::exchange(reached, span.end));
            launchCount += launchCounts.emplace_back(std::ranges::lower_bound(launchTimes, span.end) -
                                                     std::ranges::lower_bound(launchTimes, start));
            wall += span.end - start;
        }
        const bool isNamedStep = stepWord.matches(series.exampleName);
        const double launchShare = double(launchCount) / double(launchTimes.size());
        if (launchCounts.size() < (isNamedStep ? 2U : 3U) || launchShare < (isNamedStep ? 0.6 : 0.8))
            continue;
        // `conv1`, `conv2`, ... are parts of a model, unless each number comes once and all do the same work.
        const bool hasAttachedNumbers = series.types.size() > 1 && digit.matches(normalizeNumbers(series.exampleName));
        if (!hasAttachedNumbers || (series.types.size() == series.spans.size() && areSimilar(launchCounts)))
            best = std::max(best, std::optional(std::tuple(isNamedStep, wall, pattern)));
    }
    return best.transform([](const auto &choice) { return std::get<std::string>(choice); });
}

/// The most trusted marker, unless each of its ranges holds several of another.
std::optional<std::string> findKnownMarker(const Rank &rank)
{
    std::optional<std::string> marker;
    std::size_t markerCount = 0;
    for (const std::string_view pattern : stepMarkerPatterns) {
        const std::size_t count = findRanges(rank, Pattern(std::string(pattern))).size();
        if (count > 0 && count >= 2 * markerCount) {
            marker = pattern;
            markerCount = count;
        }
    }
    return marker;
}

} // namespace

WindowSpec StepSource::getSpec(const Trace &trace) const
{
    WindowSpec spec = steps;
    for (TimeRange &span : spec.spans)
        span = span.shifted(-trace.origin());
    return spec;
}

StepSource makeMarkerSource(std::string_view pattern)
{
    return {{.name = std::string(steadySet), .marker = Pattern(std::string(pattern)), .isSteps = true},
            std::format("the step marker '{}'", pattern)};
}

std::optional<StepSource> findStepMarker(const Rank &rank)
{
    const Ns warmUpEnd = findWarmUpEnd(rank);
    const auto marker = findKnownMarker(rank).or_else([&] { return findRepeatingRange(rank, warmUpEnd); });
    if (!marker)
        return std::nullopt;
    StepSource source = makeMarkerSource(*marker);
    if (warmUpEnd != -maxTimestamp) {
        source.warmUpCount =
            std::ranges::count_if(findHostSteps(rank, *source.steps.marker),
                                  [&](const HostStep &step) { return step.markedSpan.start < warmUpEnd; });
    }
    return source;
}

} // namespace warptally
