#include "loaders/json/string_ends.h"

#include <algorithm>
#include <string>

namespace warptally {
namespace {

enum class Sequel { Likely, Possible, Impossible };

Sequel findSuccessorAt(Lookahead &text, std::size_t after, ParentKind parentKind)
{
    const std::size_t offset = text.skipSpace(after);
    const char closer = parentKind == ParentKind::Array ? ']' : '}';
    if (text[offset] == closer)
        return Sequel::Likely;
    if (text[offset] != ',') {
        const auto key = parentKind == ParentKind::Event && offset > after ? text.keyAt(offset) : std::nullopt;
        return key && findEventKeyIndex(*key) ? Sequel::Likely : Sequel::Impossible;
    }
    const char next = text[text.skipSpace(offset + 1)];
    if (next == closer)
        return Sequel::Possible;
    if (parentKind == ParentKind::Array)
        return std::string_view("\"[{-0123456789").contains(next) ? Sequel::Likely : Sequel::Possible;
    const auto key = text.keyAt(offset + 1);
    if (!key)
        return Sequel::Impossible;
    return parentKind != ParentKind::Event || findEventKeyIndex(*key) ? Sequel::Likely : Sequel::Possible;
}

/// Follows the brackets in a string's text. Those of a quoted call or dictionary pair up, so its end lies outside them.
class TimeWindows
{
public:
    void see(char c)
    {
        if (c == '(' || c == '[' || c == '{')
            m_closers += c == '(' ? ')' : c == '[' ? ']' : '}';
        else if (!m_closers.empty() && c == m_closers.back())
            m_closers.pop_back();
        else if (c == ')' || c == ']' || c == '}' || c == '\n')
            m_isLost = true;
    }

    [[nodiscard]] bool areBalanced() const { return !m_isLost && m_closers.empty(); }

private:
    std::string m_closers;
    bool m_isLost = false;
};

} // namespace

StringEnds findStringEnds(Lookahead &text, std::size_t open, ParentKind parentKind, bool onlyLikeliest)
{
    constexpr std::size_t maxEnds = 256;
    constexpr int maxEvents = 16;
    constexpr std::size_t farthest = 1 << 20;

    std::vector<std::pair<int, std::size_t>> ranked;
    TimeWindows timeWindowLanes;
    int eventsSeen = 0;
    std::size_t depthInEvent = 0;
    bool hasBest = false;
    std::size_t offset = open + 1;
    // A top-level key is no string's start, though it may look like an element after an open bracket.
    const auto ownKey = text.keyAt(open);
    const bool isKey = ownKey && isRootKey(*ownKey);
    for (; !isKey && !text.atEnd(offset) && ranked.size() < maxEnds && eventsSeen < maxEvents; ++offset) {
        const char c = text[offset];
        if (!ranked.empty() && offset - ranked.front().second > farthest)
            break;
        timeWindowLanes.see(c);
        if (c == '{' && text.eventStartsAt(offset)) {
            const std::string_view before = text.text().substr(0, offset);
            const std::size_t last = before.find_last_not_of(" \t");
            if (before[last] == '\n' || before[last] == '\r')
                break;
            const bool followsEvent = before[last] == ',' || before[last] == '}';
            eventsSeen += followsEvent;
            depthInEvent += followsEvent || depthInEvent > 0 || text.keyAt(offset + 1) == "ph";
        } else if (depthInEvent > 0) {
            depthInEvent += (c == '{') - (c == '}');
        } else if (c == '"') {
            if (const auto key = text.keyAt(offset); key && isRootKey(*key))
                break;
            const Sequel sequel = findSuccessorAt(text, offset + 1, parentKind);
            if (sequel == Sequel::Impossible)
                continue;
            const bool isBest = !hasBest && sequel == Sequel::Likely && timeWindowLanes.areBalanced();
            hasBest = hasBest || isBest;
            ranked.emplace_back(isBest ? 0 : sequel == Sequel::Likely ? 1 : 2, offset);
            if (isBest && onlyLikeliest)
                break;
        }
    }
    std::ranges::sort(ranked);
    StringEnds ends{.reached = offset, .hasSureEnd = hasBest, .passedEvents = eventsSeen > 0};
    for (const auto &[rank, quote] : ranked)
        ends.quotes.push_back(quote);
    return ends;
}

} // namespace warptally
