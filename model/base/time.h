#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warptally {

using Ns = std::int64_t;

inline constexpr Ns microsecond = 1000;
inline constexpr Ns millisecond = 1000 * microsecond;
inline constexpr Ns second = 1000 * millisecond;
inline constexpr Ns hour = 3600 * second;
// Times stay within this bound (the year 2116), so that the difference of any two fits.
inline constexpr Ns maxTimestamp = std::numeric_limits<Ns>::max() / 2;

/// The half-open interval [start, end).
struct TimeRange {
    Ns start = 0;
    Ns end = 0;

    /// The span that `include` grows from.
    static constexpr TimeRange empty() { return {maxTimestamp, -maxTimestamp}; }

    [[nodiscard]] bool isEmpty() const { return end < start; }
    [[nodiscard]] Ns length() const { return isEmpty() ? 0 : end - start; }
    [[nodiscard]] bool contains(Ns time) const { return start <= time && time < end; }
    /// Counts a shared edge, so that a slice of no length is found too.
    [[nodiscard]] bool intersects(TimeRange other) const { return start <= other.end && other.start <= end; }
    [[nodiscard]] TimeRange clippedTo(TimeRange other) const
    {
        return {std::max(start, other.start), std::min(end, other.end)};
    }
    [[nodiscard]] TimeRange shifted(Ns by) const { return {start + by, end + by}; }

    void extendTo(TimeRange other)
    {
        start = std::min(start, other.start);
        end = std::max(end, other.end);
    }

    friend auto operator<=>(const TimeRange &, const TimeRange &) = default;
};

/// Adds up the length of a union of spans that arrive in order of start.
class BusyTime
{
public:
    void add(TimeRange span)
    {
        m_total += TimeRange{std::max(span.start, m_reached), span.end}.length();
        m_reached = std::max(m_reached, span.end);
    }

    [[nodiscard]] Ns total() const { return m_total; }

private:
    Ns m_total = 0;
    Ns m_reached = -maxTimestamp;
};

/// The union of `spans`, as sorted spans that neither overlap nor touch.
std::vector<TimeRange> mergeSpans(std::vector<TimeRange> spans);

/// The element of `merged`, a result of `mergeSpans`, that contains `time`; else null.
inline const TimeRange *findSpan(const std::vector<TimeRange> &merged, Ns time)
{
    const auto found = std::ranges::upper_bound(merged, time, {}, &TimeRange::end);
    return found != merged.end() && found->contains(time) ? &*found : nullptr;
}

/// Reads a decimal number of `10^unitExponent` ns exactly, rounding half a nanosecond away from zero.
/// Magnitudes past `maxTimestamp` come back as that bound.
std::optional<Ns> parseDecimalTime(std::string_view text, int unitExponent);

/// Reads "1500", "1.5us", "1.5 ms" or "2s"; a bare number is nanoseconds.
std::optional<Ns> parseTime(std::string_view text);

/// "1.23 ms": three or four digits, for labels.
std::string formatShortTime(Ns time);

/// "1.234567 ms": every nanosecond, in a form that `parseTime` reads back.
std::string formatExactTime(Ns time);

/// `time / 10^unitExponent` with all of its decimals.
std::string formatDecimalTime(Ns time, int unitExponent);

/// To the nearest nanosecond.
inline Ns divideTime(Ns time, std::int64_t divisor)
{
    return (time + divisor / 2) / divisor;
}

inline double toMilliseconds(Ns time)
{
    return static_cast<double>(time) / static_cast<double>(millisecond);
}

} // namespace warptally
