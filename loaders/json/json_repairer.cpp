#include "loaders/json/json_repairer.h"

#include "model/trace/slice_inserter.h"

#include <absl/strings/ascii.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <array>
#include <format>
#include <utility>

namespace warptally {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// Of the escape that `text` begins with, or 0 if JSON has no such escape.
std::size_t escapeLength(std::string_view text)
{
    if (text.size() >= 6 && text[1] == 'u')
        return std::ranges::all_of(text.substr(2, 4), absl::ascii_isxdigit) ? 6 : 0;
    return text.size() >= 2 && std::string_view(R"("\/bfnrt)").contains(text[1]) ? 2 : 0;
}

bool isControl(char c)
{
    return static_cast<unsigned char>(c) < ' ';
}

/// The inside of a JSON string for text that was written as it was.
std::string escaped(std::string_view raw)
{
    // One stray backslash shows that `\t` in `C:\users\train.py` is no tab either.
    const bool keepsEscapes = hasValidEscapes(raw);
    std::string text;
    for (std::size_t index = 0; index < raw.size(); ++index) {
        const char c = raw[index];
        const std::size_t length = c == '\\' ? escapeLength(raw.substr(index)) : 0;
        if (length > 0 && (keepsEscapes || length > 2 || raw[index + 1] == '"' || raw[index + 1] == '\\')) {
            text += raw.substr(index, length);
            index += length - 1;
        } else if (c == '\\' || c == '"') {
            text += {'\\', c};
        } else if (isControl(c)) {
            text += std::format("\\u{:04x}", int(c));
        } else {
            text += c;
        }
    }
    return toValidUtf8(text);
}

bool endsToken(char c)
{
    return c == ',' || c == ':' || c == '"' || c == '[' || c == ']' || c == '{' || c == '}' || c == '\\' ||
           static_cast<signed char>(c) <= ' ';
}

} // namespace

bool hasValidEscapes(std::string_view text)
{
    for (std::size_t offset = text.find('\\'); offset != npos; offset = text.find('\\', offset + 2)) {
        if (escapeLength(text.substr(offset)) == 0)
            return false;
    }
    return true;
}

JsonRepairer::Result JsonRepairer::read(std::string_view text, bool isLast, ParentKind parentKind)
{
    constexpr int maxAttempts = 500;
    constexpr std::uint64_t maxWasted = 16 << 20;
    const std::uint64_t wastedBefore = m_wasted;
    m_text = Lookahead(text);
    m_choices.clear();
    const bool isEvent = parentKind == ParentKind::Array && text.starts_with('{');
    std::optional<std::vector<std::uint32_t>> fallback;
    bool seemsTruncated = false;
    for (int round = 0; round < maxAttempts && m_wasted - wastedBefore < maxWasted; ++round) {
        const bool isSound = attempt(parentKind, isEvent) && !isParseImplausible(isEvent);
        const bool isDone = isSound && hasValidTerminator(parentKind);
        if (m_isTooDeep)
            return {Outcome::TooDeep};
        if (m_text.sawEnd() && !isLast)
            return {Outcome::NeedsMore};
        // A file that is cut inside a name can leave the name's own brace to pass for the end of its event.
        if (isDone && isEvent && m_hasGuessed && m_text.atEnd(m_text.skipSpace(m_offset)))
            return {Outcome::Truncated};
        if (isDone)
            return succeed();
        if (round == 0 && !isSound && m_text.sawEnd() && m_offset >= text.size()) {
            seemsTruncated = true;
            if (!m_isRepaired)
                break;
        }
        if (isSound && !fallback)
            fallback = m_choices;
        m_wasted += m_offset;
        if (!backtrack())
            break;
    }
    if (!fallback)
        return {seemsTruncated ? Outcome::Truncated : Outcome::Unreadable};
    // It is the text after it that is damaged.
    m_choices = std::move(*fallback);
    attempt(parentKind, isEvent);
    return succeed();
}

bool JsonRepairer::isValid(std::string_view text)
{
    m_text = Lookahead(text);
    m_choices.clear();
    return attempt(ParentKind::Object, false) && !m_isRepaired && m_offset == text.size();
}

bool JsonRepairer::attempt(ParentKind parentKind, bool isEvent)
{
    m_offset = m_copied = m_strings = m_eventKeys = 0;
    m_repaired.clear();
    m_isRepaired = m_ranOutOfEnds = m_hasGuessed = m_isTooDeep = m_repeatsKey = false;
    // An argument lies inside an event and its `args`.
    return isEvent ? object(ParentKind::Event, 1) : value(parentKind, parentKind == ParentKind::Object ? 2 : 0);
}

/// A repair must not cost an event its phase or give it two names, nor join what lies around a hole in the file.
bool JsonRepairer::isParseImplausible(bool isEvent) const
{
    constexpr std::array<char, 32> hole{};
    return m_isRepaired && ((isEvent && (m_repeatsKey || (m_eventKeys & 1) == 0)) ||
                            m_text.text().substr(0, m_offset).contains({hole.data(), hole.size()}));
}

bool JsonRepairer::backtrack()
{
    m_choices.resize(m_strings - (m_ranOutOfEnds ? 1 : 0));
    if (m_choices.empty())
        return false;
    ++m_choices.back();
    return true;
}

JsonRepairer::Result JsonRepairer::succeed()
{
    m_json = m_text.text().substr(0, m_offset);
    if (m_isRepaired)
        m_json = m_repaired.append(m_json.substr(m_copied));
    return {m_isRepaired ? Outcome::Repaired : Outcome::Valid, m_offset, (m_eventKeys & 1) != 0};
}

void JsonRepairer::replace(std::size_t from, std::size_t to, std::string_view with)
{
    m_repaired.append(m_text.text().substr(m_copied, from - m_copied)).append(with);
    m_copied = to;
    m_isRepaired = true;
}

bool JsonRepairer::hasValidTerminator(ParentKind parentKind)
{
    constexpr std::size_t shortestEvent = 16;
    std::size_t offset = m_text.skipSpace(m_offset);
    const char next = m_text[offset];
    const bool endsLine = m_text.text().substr(m_offset, offset - m_offset).contains('\n');
    if (m_text.atEnd(offset) || (!m_isRepaired && (next == ',' || (parentKind != ParentKind::Root && endsLine))))
        return true;
    if (parentKind == ParentKind::Root) {
        offset = m_text.skipSpace(offset + 1);
        return m_text.atEnd(offset) ||
               (next == ',' ? m_text.keyAt(offset) || m_text[offset] == '}' : next == '}' && m_text[offset] == '{');
    }
    if (next == ',')
        offset = m_text.skipSpace(offset + 1);
    if (m_text[offset] == '{')
        return m_text.keyAt(offset + 1) || m_text[m_text.skipSpace(offset + 1)] == '}' ||
               m_text.atEnd(offset + shortestEvent);
    if (m_text[offset] != ']')
        return m_text.atEnd(offset);
    offset = m_text.skipSpace(offset + 1);
    return m_text.atEnd(offset) || m_text[offset] == '}' || (m_text[offset] == ',' && m_text.keyAt(offset + 1));
}

bool JsonRepairer::value(ParentKind parentKind, int depth)
{
    m_offset = m_text.skipSpace(m_offset);
    const char first = m_text[m_offset];
    if (first != '{' && first != '[')
        return first == '"' ? string(parentKind) : parseBareValue(parentKind);
    m_isTooDeep = depth >= maxNestingDepth;
    return !m_isTooDeep && (first == '{' ? object(ParentKind::Object, depth + 1) : array(depth + 1));
}

bool JsonRepairer::object(ParentKind self, int depth)
{
    m_offset = m_text.skipSpace(m_offset + 1);
    bool isClosed = m_text[m_offset] == '}';
    m_offset += isClosed ? 1 : 0;
    while (!isClosed) {
        if (!key(self) || !value(self, depth) || !separator('}', isClosed))
            return false;
    }
    return true;
}

bool JsonRepairer::array(int depth)
{
    m_offset = m_text.skipSpace(m_offset + 1);
    bool isClosed = m_text[m_offset] == ']';
    m_offset += isClosed ? 1 : 0;
    while (!isClosed) {
        if (!value(ParentKind::Array, depth) || !separator(']', isClosed))
            return false;
    }
    return true;
}

bool JsonRepairer::separator(char closer, bool &isClosed)
{
    m_offset = m_text.skipSpace(m_offset);
    if (m_text[m_offset] == ',') {
        // One before the end, or before another, is one too many.
        std::size_t next = m_text.skipSpace(m_offset + 1);
        for (; closer == '}' && m_text[next] == ','; next = m_text.skipSpace(m_offset + 1))
            replace(std::exchange(m_offset, next), next, "");
        if (m_text[next] == closer)
            replace(m_offset, next, "");
        m_offset = next;
    } else if (closer == '}' && m_text.keyAt(m_offset)) {
        replace(m_offset, m_offset, ",");
    } else if (m_text[m_offset] != closer) {
        return false;
    }
    isClosed = m_text[m_offset] == closer;
    m_offset += isClosed ? 1 : 0;
    return true;
}

std::size_t JsonRepairer::findStrictEnd()
{
    const std::string_view text = m_text.text();
    for (std::size_t quote = text.find('"', m_offset + 1); quote != npos; quote = text.find('"', quote + 1)) {
        if ((quote - text.find_last_not_of('\\', quote - 1)) % 2 == 1)
            return quote;
    }
    m_text.atEnd(text.size());
    return text.size();
}

bool JsonRepairer::key(ParentKind parentKind)
{
    if (m_text[m_offset] != '"')
        return false;
    std::size_t close = findStrictEnd();
    std::size_t colon = m_text.skipSpace(close + 1);
    if (m_text.atEnd(colon)) {
        m_offset = m_text.text().size();
        return false;
    }
    const bool hasBareQuotes = m_text[colon] != ':';
    if (hasBareQuotes && parentKind == ParentKind::Event)
        return false;
    // A damaged key ends at the first `":`, unless that is another key's.
    for (close = hasBareQuotes ? m_offset + 1 : close; m_text[close] != '"' || m_text[colon] != ':';) {
        if (std::string_view(",:{}\n").contains(m_text[close]) || m_text.atEnd(close))
            return false;
        if (m_text[++close] == '"')
            colon = m_text.skipSpace(close + 1);
    }
    const auto index = parentKind == ParentKind::Event
                           ? findEventKeyIndex(m_text.text().substr(m_offset + 1, close - m_offset - 1))
                           : std::nullopt;
    if (index) {
        m_repeatsKey = m_repeatsKey || (m_eventKeys >> *index & 1) != 0;
        m_eventKeys |= 1U << *index;
    }
    takeString(close, hasBareQuotes);
    m_offset = colon + 1;
    return true;
}

bool JsonRepairer::string(ParentKind parentKind)
{
    std::size_t choice = m_strings < m_choices.size() ? m_choices[m_strings] : 0;
    ++m_strings;
    const std::size_t strict = findStrictEnd();
    const std::size_t after = m_text.skipSpace(strict + 1);
    const bool mayBeValid =
        strict < m_text.text().size() &&
        (m_text[after] == ',' || m_text[after] == (parentKind == ParentKind::Array ? ']' : '}') || m_text.atEnd(after));
    if (mayBeValid && choice == 0) {
        takeString(strict, false);
        return true;
    }
    StringEnds ends = findStringEnds(m_text, m_offset, parentKind, choice == 0);
    if (mayBeValid) {
        std::erase(ends.quotes, strict);
        --choice;
    }
    m_hasGuessed = m_hasGuessed || !ends.hasSureEnd || choice > 0;
    m_ranOutOfEnds = choice >= ends.quotes.size();
    m_wasted += ends.reached - (m_ranOutOfEnds ? m_offset : ends.quotes[choice]);
    // A string that runs into the end of the text was cut there, unless events follow it.
    if (m_ranOutOfEnds && !ends.passedEvents)
        m_offset = ends.reached;
    if (!m_ranOutOfEnds)
        takeString(ends.quotes[choice], ends.quotes[choice] != strict);
    return !m_ranOutOfEnds;
}

void JsonRepairer::takeString(std::size_t close, bool hasBareQuotes)
{
    const std::string_view raw = m_text.text().substr(m_offset + 1, close - m_offset - 1);
    const bool isPlain =
        std::ranges::all_of(raw, [](char c) { return static_cast<signed char>(c) >= ' ' && c != '\\'; });
    if (hasBareQuotes || (!isPlain && (std::ranges::any_of(raw, isControl) || !hasValidEscapes(raw) ||
                                       !utf8::is_valid(raw.begin(), raw.end()))))
        replace(m_offset + 1, close, escaped(raw));
    m_offset = close + 1;
}

/// A number, a literal, nothing at all, or text that lacks its quotes.
bool JsonRepairer::parseBareValue(ParentKind parentKind)
{
    const std::size_t first = m_offset;
    const char closer = parentKind == ParentKind::Array ? ']' : '}';
    const auto endsValue = [&](std::size_t offset) {
        offset = m_text.skipSpace(offset);
        if (m_text[offset] != ',' || parentKind == ParentKind::Array)
            return m_text[offset] == closer || m_text[offset] == ',' || m_text.atEnd(offset) ||
                   m_text.keyAt(offset).has_value();
        offset = m_text.skipSpace(offset + 1);
        return m_text[offset] == '"' || m_text[offset] == closer || m_text[offset] == ',' || m_text.atEnd(offset);
    };
    while (!endsToken(m_text[m_offset]))
        ++m_offset;
    const std::string_view token = m_text.text().substr(first, m_offset - first);
    if ((looksLikeNumber(token) || token == "true" || token == "false" || token == "null") && endsValue(m_offset))
        return true;

    std::size_t last = m_offset;
    for (int depth = 0; !m_text.atEnd(m_offset); last = isJsonSpace(m_text[m_offset++]) ? last : m_offset) {
        const char c = m_text[m_offset];
        const bool isStop = c == ',' || c == '"' || c == closer || c == '\n';
        if (isStop && (depth == 0 || c == ',') && (parentKind != ParentKind::Array || depth == 0) &&
            endsValue(m_offset))
            break;
        if (c == '\n' || (c == '}' && depth == 0 && parentKind == ParentKind::Array) ||
            (c == '"' && (parentKind == ParentKind::Array || m_text.keyAt(m_offset))) ||
            (c == '{' && m_text.eventStartsAt(m_offset)))
            return false;
        depth = std::max(depth + (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}'), 0);
    }
    if (m_text.atEnd(m_offset))
        return false;
    const std::string_view raw = m_text.text().substr(first, last - first);
    replace(first, last, raw.empty() ? "null" : '"' + escaped(raw) + '"');
    m_offset = last;
    return true;
}

} // namespace warptally
