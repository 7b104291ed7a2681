#include "loaders/json/event_boundaries.h"

#include <algorithm>
#include <array>

namespace warptally {

using namespace std::string_view_literals;

std::optional<unsigned> findEventKeyIndex(std::string_view key)
{
    static constexpr std::array keys{"ph"sv,   "name"sv,  "cat"sv,   "pid"sv,   "tid"sv,     "ts"sv,      "dur"sv,
                                     "args"sv, "id"sv,    "id2"sv,   "bp"sv,    "s"sv,       "tts"sv,     "tdur"sv,
                                     "sf"sv,   "stack"sv, "cname"sv, "scope"sv, "bind_id"sv, "flow_in"sv, "flow_out"sv};
    const auto *const found = std::ranges::find(keys, key);
    return found == keys.end() ? std::nullopt : std::optional<unsigned>(found - keys.begin());
}

bool isRootKey(std::string_view key)
{
    static constexpr std::array keys{"traceEvents"sv,      "schemaVersion"sv,     "distributedInfo"sv,
                                     "deviceProperties"sv, "computeProperties"sv, "baseTimeNanoseconds"sv,
                                     "displayTimeUnit"sv,  "traceName"sv,         "warptally"sv};
    return std::ranges::contains(keys, key);
}

std::optional<EventBoundary> findLastEventBoundary(std::string_view text)
{
    constexpr std::size_t npos = std::string_view::npos;
    constexpr std::string_view space = " \n\r\t";
    for (std::size_t brace = text.rfind('{'); brace != npos && brace > 0; brace = text.rfind('{', brace - 1)) {
        const std::size_t comma = text.find_last_not_of(space, brace - 1);
        if (comma == npos || comma == 0 || text[comma] != ',')
            continue;
        const std::size_t close = text.find_last_not_of(space, comma - 1);
        if (close != npos && text[close] == '}' && Lookahead(text).eventStartsAt(brace))
            return EventBoundary{comma, brace};
    }
    return std::nullopt;
}

std::optional<std::string_view> Lookahead::keyAt(std::size_t offset)
{
    constexpr std::size_t maxKeyLength = 200;
    offset = skipSpace(offset);
    if ((*this)[offset] != '"')
        return std::nullopt;
    const std::size_t first = ++offset;
    for (; (*this)[offset] != '"'; ++offset) {
        if (static_cast<unsigned char>((*this)[offset]) < ' ' || offset - first > maxKeyLength)
            return std::nullopt;
    }
    return (*this)[skipSpace(offset + 1)] == ':' ? std::optional(m_text.substr(first, offset - first)) : std::nullopt;
}

bool Lookahead::eventStartsAt(std::size_t index)
{
    const auto key = (*this)[index] == '{' ? keyAt(index + 1) : std::nullopt;
    return key && findEventKeyIndex(*key);
}

} // namespace warptally
