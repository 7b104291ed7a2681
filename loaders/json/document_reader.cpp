#include "loaders/json/document_reader.h"

#include "model/base/text.h"

#include <format>

namespace warptally {
namespace {

constexpr const char *truncated = "the JSON is cut short";

std::string tooDeep()
{
    return std::format("its JSON is nested deeper than the limit of {} levels", groupDigits(maxNestingDepth));
}

} // namespace

bool DocumentReader::feed(std::string_view text, bool isLast, EventBatch &batch, bool keepLaunchFlows)
{
    m_pending += text;
    if (m_pending.size() < m_requested && !isLast)
        return true;
    m_isLast = isLast;
    m_rest = m_pending;
    for (bool goesOn = true; goesOn;) {
        if (m_state != State::InLongValue)
            m_rest.remove_prefix(Lookahead(m_rest).skipSpace(0));
        if (m_rest.empty())
            break;
        switch (m_state) {
        case State::BeforeRoot:
            goesOn = readRoot();
            break;
        case State::InRoot:
            goesOn = readMember(batch);
            break;
        case State::InLongValue:
            goesOn = passLongValue();
            break;
        case State::SeekingKey:
            goesOn = seekKey();
            break;
        case State::InEvents:
            goesOn = readEvents(batch, keepLaunchFlows);
            break;
        case State::AfterRoot:
            goesOn = stop("other text follows the end of the trace");
            break;
        case State::Stopped:
            goesOn = false;
            break;
        }
    }
    m_pending.erase(0, m_pending.size() - m_rest.size());
    m_requested = std::min(2 * m_pending.size(), maxEventBytes + 1);
    // The format lets a bare array go without its closing bracket.
    if (isLast && m_state != State::Stopped && m_state != State::AfterRoot && !(m_rootIsArray && isBetweenEvents()))
        stop(m_state == State::SeekingKey ? "the JSON is damaged up to its end" : truncated);
    return m_state != State::Stopped;
}

bool DocumentReader::stop(std::string errorMessage)
{
    m_errorMessage = std::move(errorMessage);
    m_state = State::Stopped;
    return false;
}

bool DocumentReader::stopAtLimit(std::string errorMessage)
{
    m_metLimit = true;
    return stop(std::move(errorMessage));
}

bool DocumentReader::readRoot()
{
    m_rootIsArray = m_foundEvents = m_rest.front() == '[';
    if (!m_rootIsArray && m_rest.front() != '{')
        return stop("it is not JSON");
    m_state = m_rootIsArray ? State::InEvents : State::InRoot;
    m_rest.remove_prefix(1);
    return true;
}

bool DocumentReader::readMember(EventBatch &batch)
{
    if (m_rest.front() == ',' || m_rest.front() == '}') {
        m_state = m_rest.front() == '}' ? State::AfterRoot : State::InRoot;
        m_rest.remove_prefix(1);
        return true;
    }
    const auto passOver = [&] {
        ++batch.repaired;
        m_state = State::SeekingKey;
        m_rest.remove_prefix(1);
        return true;
    };
    Lookahead text(m_rest);
    const std::optional<std::string_view> key = text.keyAt(0);
    const std::size_t valueAt = key ? text.skipSpace(text.skipSpace(key->size() + 2) + 1) : 0;
    if (text.sawEnd())
        return m_rest.size() > maxEventBytes && passOver();
    if (!key)
        return passOver();
    m_hasTraceKeys = m_hasTraceKeys || isRootKey(*key);
    if (*key == "traceEvents" && m_rest[valueAt] == '[') {
        m_foundEvents = true;
        m_state = State::InEvents;
        m_rest.remove_prefix(valueAt + 1);
        return true;
    }

    const JsonRepairer::Result value = m_repairer.read(m_rest.substr(valueAt), m_isLast, ParentKind::Root);
    switch (value.outcome) {
    case JsonRepairer::Outcome::NeedsMore:
        if (m_rest.size() <= maxEventBytes)
            return false;
        m_state = State::InLongValue;
        m_longValue = {};
        return true;
    case JsonRepairer::Outcome::TooDeep:
        return stopAtLimit(tooDeep());
    case JsonRepairer::Outcome::Truncated:
        // An open bracket can also swallow the events.
        return m_foundEvents ? stop(truncated) : passOver();
    case JsonRepairer::Outcome::Unreadable:
        return passOver();
    default:
        batch.repaired += value.outcome == JsonRepairer::Outcome::Repaired;
        // A number that the file ends on may lack digits.
        if (valueAt + value.length < m_rest.size() || !looksLikeNumber(m_repairer.json()))
            m_onMember(*key, m_repairer.json());
        m_rest.remove_prefix(valueAt + value.length);
        return true;
    }
}

bool DocumentReader::passLongValue()
{
    auto &[depth, inString, isEscaped] = m_longValue;
    for (; !m_rest.empty(); m_rest.remove_prefix(1)) {
        const char c = m_rest.front();
        if (inString) {
            inString = isEscaped || c != '"';
            isEscaped = !isEscaped && c == '\\';
        } else if (depth == 0 && (c == ',' || c == '}')) {
            m_state = State::InRoot;
            return true;
        } else {
            inString = c == '"';
            depth += (c == '{' || c == '[') - (depth > 0 && (c == '}' || c == ']'));
            if (depth > maxNestingDepth)
                return stopAtLimit(tooDeep());
        }
    }
    return false;
}

bool DocumentReader::seekKey()
{
    for (;; m_rest.remove_prefix(1)) {
        const std::size_t quote = m_rest.find('"');
        if (quote == std::string_view::npos) {
            // What was lost is metadata that is not read, and the document does end.
            const std::size_t last = m_rest.find_last_not_of(" \t\r\n");
            const bool isClosed = last != std::string_view::npos && m_rest[last] == '}';
            if (m_isLast && isClosed)
                m_state = State::AfterRoot;
            m_rest = isClosed && !m_isLast && m_rest.size() <= maxEventBytes ? m_rest.substr(last) : std::string_view();
            return false;
        }
        m_rest.remove_prefix(quote);
        Lookahead text(m_rest);
        const std::optional<std::string_view> key = text.keyAt(0);
        if (text.sawEnd() && !m_isLast && m_rest.size() <= maxEventBytes)
            return false;
        if (key && isRootKey(*key)) {
            m_state = State::InRoot;
            return true;
        }
    }
}

bool DocumentReader::readEvents(EventBatch &batch, bool keepLaunchFlows)
{
    using Stop = EventScanner::Stop;
    const auto [why, length] = m_scanner.scan(m_rest, m_isLast, batch, keepLaunchFlows);
    m_rest.remove_prefix(length);
    switch (why) {
    case Stop::BetweenEvents:
        return true;
    case Stop::NeedsMore:
        return m_rest.size() > maxEventBytes &&
               stopAtLimit(std::format("an event is longer than the limit of {} MiB", maxEventBytes >> 20));
    case Stop::ArrayEnd:
    case Stop::RootKey:
        m_state = m_rootIsArray ? State::AfterRoot : State::InRoot;
        return true;
    case Stop::Truncated:
        return stop(truncated);
    case Stop::LostAtEnd:
        return stop({});
    case Stop::TooDeep:
        return stopAtLimit(tooDeep());
    case Stop::TooDamaged:
        return stop("the JSON is damaged in too many places to be read further");
    }
    return false;
}

} // namespace warptally
