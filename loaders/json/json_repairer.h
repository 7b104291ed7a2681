#pragma once

#include "loaders/json/string_ends.h"

#include <cstdint>
#include <string>

namespace warptally {

/// Arrays and objects may lie this deep in one another.
inline constexpr int maxNestingDepth = 1000;

/// Whether a token is kept as a number. Its digits are read only when something asks for them.
constexpr bool looksLikeNumber(std::string_view token)
{
    return !token.empty() && token.front() >= '-' && token.front() <= '9' && token.back() >= '0' && token.back() <= '9';
}

/// Whether every backslash in `text` begins an escape that JSON has.
bool hasValidEscapes(std::string_view text);

/// Reads one event, or one top-level value, as profilers really write them, and gives it back as valid JSON.
///
/// The hard fault is a quote that was not escaped, since any later quote may then be the string's end. The repairer
/// takes the likeliest for each string, and goes back on the latest choice until the whole is sound and ends where the
/// next begins. Valid JSON always comes back as it is.
class JsonRepairer
{
public:
    enum class Outcome { Valid, Repaired, NeedsMore, Truncated, Unreadable, TooDeep };

    struct Result {
        Outcome outcome = Outcome::Unreadable;
        /// Of the text that was read.
        std::size_t length = 0;
        bool hasPhase = false;
    };

    /// `text` begins with the value, and runs to the file's end if `isLast`. `parentKind` is `Array` for an event and
    /// `Root` for a top-level value. The outcome is the same for any longer text, unless it is `NeedsMore`.
    Result read(std::string_view text, bool isLast, ParentKind parentKind);
    /// What `read` made of it.
    [[nodiscard]] std::string_view json() const { return m_json; }

    /// Whether `text` is one value that needs no repair.
    bool isValid(std::string_view text);

    /// Bytes that were read in vain, over all calls.
    [[nodiscard]] std::uint64_t wasted() const { return m_wasted; }

private:
    bool attempt(ParentKind parentKind, bool isEvent);
    bool value(ParentKind parentKind, int depth);
    bool object(ParentKind self, int depth);
    bool array(int depth);
    bool separator(char closer, bool &isClosed);
    bool key(ParentKind parentKind);
    bool string(ParentKind parentKind);
    bool parseBareValue(ParentKind parentKind);
    void takeString(std::size_t close, bool hasBareQuotes);
    [[nodiscard]] std::size_t findStrictEnd();
    [[nodiscard]] bool hasValidTerminator(ParentKind parentKind);
    [[nodiscard]] bool isParseImplausible(bool isEvent) const;
    bool backtrack();
    void replace(std::size_t from, std::size_t to, std::string_view with);
    Result succeed();

    Lookahead m_text;
    std::size_t m_offset = 0;
    /// The repaired text up to `m_copied`.
    std::string m_repaired;
    std::size_t m_copied = 0;
    bool m_isRepaired = false;
    std::string_view m_json;
    /// For each string value in turn, which of its possible ends is taken.
    std::vector<std::uint32_t> m_choices;
    std::size_t m_strings = 0;
    bool m_ranOutOfEnds = false;
    /// A string was ended inside its own brackets.
    bool m_hasGuessed = false;
    bool m_isTooDeep = false;
    std::uint32_t m_eventKeys = 0;
    bool m_repeatsKey = false;
    std::uint64_t m_wasted = 0;
};

} // namespace warptally
