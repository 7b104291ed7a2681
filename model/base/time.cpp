#include "model/base/time.h"

#include <absl/strings/ascii.h>

#include <array>
#include <charconv>
#include <format>

namespace warptally {
namespace {

struct TimeUnit {
    std::string_view suffix;
    int exponent;
};
constexpr std::array<TimeUnit, 5> timeUnits{{{"ns", 0}, {"µs", 3}, {"us", 3}, {"ms", 6}, {"s", 9}}};

constexpr Ns powerOfTen(int exponent)
{
    return exponent == 0 ? 1 : 10 * powerOfTen(exponent - 1);
}

TimeUnit findUnit(Ns time)
{
    TimeUnit best = timeUnits.front();
    for (const TimeUnit &unit : timeUnits) {
        if (unit.exponent > best.exponent && std::abs(time) >= powerOfTen(unit.exponent))
            best = unit;
    }
    return best;
}

/// A decimal number's leading digits, as many as a time can have.
struct Digits {
    static constexpr std::uint64_t full = powerOfTen(18);

    std::uint64_t value = 0;
    std::ptrdiff_t dropped = 0;
    bool roundsUp = false; ///< By the first dropped digit.

    /// Returns how many digits `text` began with.
    std::ptrdiff_t take(std::string_view &text)
    {
        std::size_t count = 0;
        for (; count < text.size() && text[count] >= '0' && text[count] <= '9'; ++count) {
            if (value < full)
                value = value * 10 + (text[count] - '0');
            else if (dropped++ == 0)
                roundsUp = text[count] >= '5';
        }
        text.remove_prefix(count);
        return static_cast<std::ptrdiff_t>(count);
    }

    /// Times ten to the `power`, rounded, and at most `maxTimestamp`.
    Ns scaled(std::ptrdiff_t power)
    {
        for (power += dropped; power > 0 && value != 0; --power) {
            if (value > maxTimestamp / 10)
                return maxTimestamp;
            value *= 10;
        }
        for (; power < 0 && (value != 0 || roundsUp); ++power) {
            roundsUp = value % 10 >= 5;
            value /= 10;
        }
        return static_cast<Ns>(std::min<std::uint64_t>(value + (roundsUp ? 1 : 0), maxTimestamp));
    }
};

bool take(std::string_view &text, char c)
{
    const bool found = text.starts_with(c);
    text.remove_prefix(found ? 1 : 0);
    return found;
}

} // namespace

std::vector<TimeRange> mergeSpans(std::vector<TimeRange> spans)
{
    std::sort(spans.begin(), spans.end());
    std::vector<TimeRange> merged;
    for (const TimeRange span : spans) {
        if (span.isEmpty())
            continue;
        if (!merged.empty() && span.start <= merged.back().end)
            merged.back().extendTo(span);
        else
            merged.push_back(span);
    }
    return merged;
}

std::optional<Ns> parseDecimalTime(std::string_view text, int unitExponent)
{
    const bool negative = take(text, '-');
    Digits digits;
    const std::ptrdiff_t whole = digits.take(text);
    const std::ptrdiff_t fraction = take(text, '.') ? digits.take(text) : 0;
    std::int16_t exponent = 0;
    if (take(text, 'e') || take(text, 'E')) {
        take(text, '+');
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), exponent);
        if (error != std::errc())
            return std::nullopt;
        text.remove_prefix(end - text.data());
    }
    if (!text.empty() || whole + fraction == 0)
        return std::nullopt;
    const Ns magnitude = digits.scaled(unitExponent + exponent - fraction);
    return negative ? -magnitude : magnitude;
}

std::optional<Ns> parseTime(std::string_view text)
{
    std::string number(text);
    absl::StripAsciiWhitespace(&number);
    for (const TimeUnit &unit : timeUnits) {
        if (number.ends_with(unit.suffix)) {
            number.resize(number.size() - unit.suffix.size());
            absl::StripAsciiWhitespace(&number);
            return parseDecimalTime(number, unit.exponent);
        }
    }
    return parseDecimalTime(number, 0);
}

std::string formatShortTime(Ns time)
{
    const TimeUnit unit = findUnit(time);
    const double value = static_cast<double>(time) / static_cast<double>(powerOfTen(unit.exponent));
    const int decimals = unit.exponent == 0 ? 0 : std::abs(value) < 100 ? 2 : 1;
    return std::format("{:.{}f} {}", value, decimals, unit.suffix);
}

std::string formatExactTime(Ns time)
{
    const TimeUnit unit = findUnit(time);
    std::string number = formatDecimalTime(time, unit.exponent);
    if (unit.exponent > 0) {
        number.erase(number.find_last_not_of('0') + 1);
        if (number.ends_with('.'))
            number.pop_back();
    }
    return std::format("{} {}", number, unit.suffix);
}

std::string formatDecimalTime(Ns time, int unitExponent)
{
    if (unitExponent == 0)
        return std::to_string(time);
    const Ns unit = powerOfTen(unitExponent);
    return std::format("{}{}.{:0{}}", time < 0 ? "-" : "", std::abs(time) / unit, std::abs(time) % unit, unitExponent);
}

} // namespace warptally
