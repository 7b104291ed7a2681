#pragma once

#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

namespace warptally {

/// The value of `text` if all of it is a decimal integer.
std::optional<std::int64_t> parseInteger(std::string_view text);

/// `7.0` as `7`: scripts that pass a trace through a data frame write whole numbers so. Other text is unchanged.
std::string_view stripZeroFraction(std::string_view text);

/// An integer in any spelling that JSON has for it: `700`, `700.0`, `7e2`.
std::optional<std::int64_t> parseWholeNumber(std::string_view text);

/// Orders runs of digits by value: "rank2" before "rank10".
bool isNaturallyLess(const std::string &a, const std::string &b);

/// `text` with control characters spelt out as `\x1b`, so that it stays on its line and steers no terminal.
std::string escapeControlCharacters(std::string_view text);

/// `bytes` with each sequence that is not UTF-8 replaced by U+FFFD.
std::string toValidUtf8(std::string_view bytes);

/// `text` as a JSON string, quotes included.
std::string quoteJson(std::string_view text);

/// One word of a command that a user may paste into a shell.
std::string quoteShellArgument(std::string_view text);

/// "12,345"
std::string groupDigits(std::int64_t number);

/// "1 kernel", "3,200 kernels"
std::string formatCount(std::int64_t count, std::string_view noun);

/// The shortest text that reads back as `number`, with an exponent only outside [1e-4, 1e16).
std::string formatReal(double number);

/// "8.2%"
std::string formatPercent(double share);

/// Concatenates `items`, which are strings or numbers, with `separator` between them.
template <std::ranges::input_range Range>
std::string joinText(Range &&items, std::string_view separator)
{
    std::string text;
    for (std::string_view prefix; const auto &item : items) {
        text += std::exchange(prefix, separator);
        if constexpr (std::is_arithmetic_v<std::ranges::range_value_t<Range>>)
            text += std::to_string(item);
        else
            text += item;
    }
    return text;
}

} // namespace warptally
