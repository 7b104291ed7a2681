#include "loaders/json/event_scanner.h"

namespace warptally {
namespace {

using Outcome = JsonRepairer::Outcome;

constexpr std::size_t pieceBytes = 8 << 10;

} // namespace

EventScanner::Result EventScanner::scan(std::string_view text, bool isLast, EventBatch &batch, bool keepLaunchFlows)
{
    m_text = Lookahead(text);
    m_offset = 0;
    m_isLast = isLast;
    m_batch = &batch;
    m_keepLaunchFlows = keepLaunchFlows;
    Stop stop = Stop::BetweenEvents;
    while (stop == Stop::BetweenEvents && m_offset < text.size()) {
        const std::optional<EventBoundary> boundary = findLastEventBoundary(text.substr(m_offset, pieceBytes));
        if (boundary) {
            m_piece.assign("[").append(text.substr(m_offset, boundary->comma + 1));
            if (parsePiece()) {
                m_offset += boundary->nextEvent;
                continue;
            }
        }
        m_piece.assign("[");
        m_eventsInPiece = 0;
        for (const std::size_t end = std::min(m_offset + (boundary ? boundary->nextEvent : pieceBytes), text.size());
             stop == Stop::BetweenEvents && m_offset < end;)
            stop = repairNext();
        if (m_eventsInPiece > 0 && !parsePiece())
            batch.noteUnreadable(0);
    }
    return {stop, m_offset};
}

bool EventScanner::parsePiece()
{
    m_piece.back() = ']';
    const std::size_t size = m_piece.size();
    m_piece.append(EventParser::padding, ' ');
    return parser.parse({m_piece.data(), size}, *m_batch, m_keepLaunchFlows);
}

EventScanner::Stop EventScanner::repairNext()
{
    const std::string_view text = m_text.text();
    m_offset = m_text.skipSpace(m_offset);
    if (m_offset == text.size())
        return Stop::BetweenEvents;
    m_text = Lookahead(text);
    if (text[m_offset] == ',') {
        ++m_batch->repaired;
        ++m_offset;
        return Stop::BetweenEvents;
    }
    if (text[m_offset] == ']') {
        // Where lists were pasted together, events follow the bracket.
        std::size_t next = m_text.skipSpace(m_offset + 1);
        if (m_text[next] == ',')
            next = m_text.skipSpace(next + 1);
        const bool goesOn = m_text.eventStartsAt(next);
        if (m_text.sawEnd() && !m_isLast)
            return Stop::NeedsMore;
        m_batch->repaired += goesOn;
        m_offset = goesOn ? next : m_offset + 1;
        return goesOn ? Stop::BetweenEvents : Stop::ArrayEnd;
    }

    const JsonRepairer::Result event = m_repairer.read(text.substr(m_offset), m_isLast, ParentKind::Array);
    if (event.outcome == Outcome::NeedsMore || event.outcome == Outcome::TooDeep)
        return event.outcome == Outcome::TooDeep ? Stop::TooDeep : Stop::NeedsMore;
    if (event.outcome == Outcome::Truncated)
        return Stop::Truncated;
    const bool isNull = event.outcome == Outcome::Valid && m_repairer.json() == "null";
    if (event.outcome == Outcome::Unreadable || (text[m_offset] != '{' && !isNull))
        return skipDamage();
    m_piece.append(isNull ? "{}" : m_repairer.json()).append(",");
    ++m_eventsInPiece;
    m_offset = m_text.skipSpace(m_offset + event.length);
    const bool lacksComma = m_text[m_offset] == '{';
    m_batch->repaired += event.outcome == Outcome::Repaired || lacksComma;
    m_offset += m_text[m_offset] == ',' ? 1 : 0;
    return Stop::BetweenEvents;
}

/// Goes to the next thing that is surely an event or a top-level key.
EventScanner::Stop EventScanner::skipDamage()
{
    constexpr std::uint64_t maxWasted = std::uint64_t{512} << 20;
    const std::string_view text = m_text.text();
    const auto resumeAt = [&](std::size_t offset, Stop stop) {
        m_batch->noteUnreadable(m_eventsInPiece);
        m_offset = offset;
        return stop;
    };
    for (std::size_t offset = m_offset + 1; !m_text.atEnd(offset); ++offset) {
        if (m_repairer.wasted() > maxWasted)
            return Stop::TooDamaged;
        const auto key = text[offset] == '"' ? m_text.keyAt(offset) : std::nullopt;
        if (key && isRootKey(*key))
            return resumeAt(offset, Stop::RootKey);
        if (text[offset] != '{' || !m_text.eventStartsAt(offset))
            continue;
        const JsonRepairer::Result event = m_repairer.read(text.substr(offset), m_isLast, ParentKind::Array);
        if (event.outcome == Outcome::NeedsMore || event.outcome == Outcome::TooDeep)
            return event.outcome == Outcome::TooDeep ? Stop::TooDeep : Stop::NeedsMore;
        // One that is quoted, or is another's value, is no element of the array.
        const char before = text[text.find_last_not_of(" \t", offset - 1)];
        if (std::string_view("([\"':=").contains(before))
            offset += event.length;
        else if (event.hasPhase)
            return resumeAt(offset, Stop::BetweenEvents);
    }
    return m_isLast ? resumeAt(text.size(), Stop::LostAtEnd) : Stop::NeedsMore;
}

} // namespace warptally
