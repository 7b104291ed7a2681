#include "loaders/json/event_parser.h"

#include "loaders/io/kineto.h"
#include "loaders/json/json_repairer.h"
#include "model/base/text.h"

#include <simdjson.h>

namespace warptally {
namespace {

namespace ondemand = simdjson::ondemand;
using simdjson::error_code;
using simdjson::SUCCESS;

static_assert(EventParser::padding >= simdjson::SIMDJSON_PADDING);

constexpr int microsecondExponent = 3;

simdjson_inline std::string_view trimEnd(std::string_view text)
{
    while (!text.empty() && isJsonSpace(text.back()))
        text.remove_suffix(1);
    return text;
}

/// A scalar's text; a string's is still escaped. Numbers are often written as strings.
simdjson_inline std::string_view scalarText(ondemand::value &value)
{
    const std::string_view token = trimEnd(value.raw_json_token());
    return token.size() >= 2 && token.front() == '"' ? std::string_view(token.data() + 1, token.size() - 2) : token;
}

simdjson_inline std::string_view keyText(ondemand::field &field)
{
    const char *key = field.key().raw();
    const char *end = field.value().raw_json_token().data();
    while (*--end != '"') {
    }
    return {key, end};
}

/// The parser takes a value that a colon follows for a key, and skips the rest of its object unchecked.
simdjson_inline bool precedesColon(ondemand::value &value)
{
    const std::string_view token = value.raw_json_token();
    return *(token.data() + token.size()) == ':';
}

template <typename Container>
simdjson_inline error_code containerText(simdjson::simdjson_result<Container> result, std::string_view &text)
{
    Container container;
    SIMDJSON_TRY(std::move(result).get(container));
    return container.raw_json().get(text);
}

simdjson_inline error_code rawJson(ondemand::value &value, std::string_view &text)
{
    text = value.raw_json_token();
    error_code error = SUCCESS;
    if (text.front() == '[')
        error = containerText(value.get_array(), text);
    else if (text.front() == '{')
        error = containerText(value.get_object(), text);
    else if (precedesColon(value) || text.front() == ',' || text.front() == '}' || text.front() == ']')
        error = simdjson::TAPE_ERROR;
    text = trimEnd(text);
    return error;
}

CorrelationId parseCorrelation(std::string_view text)
{
    if (text.starts_with('"'))
        text = text.substr(1, text.size() - 2);
    const std::int64_t id = parseWholeNumber(text).value_or(-1);
    return id < 0 ? CorrelationId::None : static_cast<CorrelationId>(id);
}

CorrelationId getId(std::string_view text)
{
    const CorrelationId number = parseCorrelation(text);
    return number != CorrelationId::None ? number
                                         : static_cast<CorrelationId>(std::hash<std::string_view>()(text) >> 1);
}

constexpr bool isOneOf(char phase, std::string_view phases)
{
    return phases.contains(phase);
}

/// Text built in room that is known to suffice, so that appending checks nothing.
class Scratch
{
public:
    void reserve(std::size_t size)
    {
        if (size > m_capacity) {
            m_capacity = size + size / 4;
            m_bytes.reset(new char[m_capacity]);
        }
        clear();
    }

    void clear() { m_end = m_bytes.get(); }

    /// `text` must lie in padded input: it is copied in whole words.
    simdjson_inline void append(std::string_view text)
    {
        constexpr std::size_t word = 32;
        if (text.size() <= word)
            std::memcpy(m_end, text.data(), word);
        else
            std::memcpy(m_end, text.data(), text.size());
        m_end += text.size();
    }

    simdjson_inline void endField() { *m_end++ = '\0'; }
    [[nodiscard]] std::string_view text() const { return {m_bytes.get(), m_end}; }

private:
    std::unique_ptr<char[]> m_bytes;
    std::size_t m_capacity = 0;
    char *m_end = nullptr;
};

} // namespace

class EventParser::Reader
{
public:
    error_code read(std::string_view text, EventBatch &batch, bool keepLaunchFlows)
    {
        // Outside a string, the parser takes a zero byte for part of a number.
        if (text.contains('\0'))
            return simdjson::TAPE_ERROR;
        for (Scratch *scratch : {&m_key, &m_form, &m_numbers})
            scratch->reserve(text.size() + padding);
        m_empty = text.substr(0, 0);
        m_keepLaunchFlows = keepLaunchFlows;
        m_lastThread.reset();

        ondemand::document document;
        ondemand::array array;
        SIMDJSON_TRY(m_parser.iterate(text.data(), text.size(), text.size() + padding).get(document));
        SIMDJSON_TRY(document.get_array().get(array));
        for (auto element : array) {
            ondemand::object object;
            SIMDJSON_TRY(element.get_object().get(object));
            SIMDJSON_TRY(readEvent(object, batch));
            ++batch.elements;
        }
        if (document.current_location().error() != simdjson::OUT_OF_BOUNDS)
            return simdjson::TRAILING_CONTENT;
        batch.numbers += m_numbers.text();
        return SUCCESS;
    }

private:
    struct ThreadText {
        std::string_view pid;
        std::string_view tid;
        LocalThreadId id;
    };

    simdjson_inline error_code readEvent(ondemand::object &object, EventBatch &batch)
    {
        ParsedEvent event{.numbersOffset = static_cast<std::uint32_t>(batch.numbers.size() + m_numbers.text().size())};
        std::string_view category = m_empty, name = m_empty, pid = m_empty, tid = m_empty, start, duration, id;
        m_form.clear();
        for (auto member : object) {
            SIMDJSON_TRY(member.error());
            ondemand::field &field = member.value_unsafe();
            const char *key = field.key().raw();
            const auto is = [key]<std::size_t size>(const char (&quoted)[size]) {
                return std::memcmp(key, quoted, size - 1) == 0;
            };
            ondemand::value &value = field.value();
            if (precedesColon(value))
                return simdjson::TAPE_ERROR;
            const char first = value.raw_json_token().front();
            if (first != '"' && !looksLikeNumber(trimEnd(value.raw_json_token()))) {
                const bool isArguments = first == '{' && is("args\"");
                if (is("dur\""))
                    duration = m_empty;
                // Only text leaves this function: a value whose address does is kept in memory, at twice the cost.
                std::string_view text;
                SIMDJSON_TRY(isArguments ? readArguments(value, event) : rawJson(value, text));
                if (!isArguments)
                    SIMDJSON_TRY(readOther(text, is("id2\""), event, id));
            } else if (is("ph\"")) {
                const std::string_view phase = scalarText(value);
                event.phase = phase.empty() ? '\0' : phase.front();
            } else if (is("cat\"")) {
                category = scalarText(value);
            } else if (is("name\"")) {
                name = scalarText(value);
            } else if (is("pid\"")) {
                pid = scalarText(value);
            } else if (is("tid\"")) {
                tid = scalarText(value);
            } else if (is("ts\"")) {
                start = scalarText(value);
            } else if (is("dur\"")) {
                duration = scalarText(value);
            } else if (is("id\"")) {
                id = scalarText(value);
            } else if (is("bp\"")) {
                event.bindsEnclosing = true;
            }
        }

        const bool isFlow = event.phase == 's' || event.phase == 'f';
        if (event.phase == '\0' || (isFlow && !m_keepLaunchFlows && kineto::isLaunchFlow(category)))
            return hasValidEscapes(name) ? SUCCESS : simdjson::TAPE_ERROR;
        if (event.phase != 'X' && isOneOf(event.phase, "stfbenSF"))
            event.correlation = getId(id);
        if (!isFlow)
            m_numbers.endField(); // Gives each event an offset of its own.
        event.start = parseDecimalTime(start, microsecondExponent).value_or(missingTime);
        event.duration =
            duration.data() ? parseDecimalTime(duration, microsecondExponent).value_or(missingTime) : stillOpen;
        if (!m_lastThread || m_lastThread->tid != tid || m_lastThread->pid != pid) {
            SIMDJSON_TRY(intern(batch.threads, joined(pid, tid), event.thread));
            m_lastThread = {pid, tid, event.thread};
        }
        event.thread = m_lastThread->id;
        joined(category, name);
        if (event.phase == 'C' && !id.empty()) {
            // Its id tells a counter from others of the same name.
            m_key.endField();
            m_key.append(id);
        }
        SIMDJSON_TRY(intern(batch.types, m_key.text(), event.type));
        SIMDJSON_TRY(intern(batch.templates, m_form.text(), event.argumentTemplate));
        batch.events.push_back(event);
        return SUCCESS;
    }

    /// The parser checks neither escapes nor the values that it skips, where a stray quote can hide whole events. Each
    /// distinct text is checked here once.
    template <typename Id>
    simdjson_inline error_code intern(StringPool<Id> &pool, std::string_view text, Id &id)
    {
        const std::optional<Id> known = pool.find(text);
        if (!known && (!hasValidEscapes(text) || (std::is_same_v<Id, LocalTemplateId> && !hasValidValues(text))))
            return simdjson::TAPE_ERROR;
        id = known ? *known : pool.intern(text);
        return SUCCESS;
    }

    bool hasValidValues(std::string_view argumentTemplate)
    {
        for (const char *index = argumentTemplate.data(); index < argumentTemplate.data() + argumentTemplate.size();) {
            const std::string_view value(index + std::strlen(index) + 1);
            if (!value.empty() && value.front() != '"' && !looksLikeNumber(value) && !m_checker.isValid(value))
                return false;
            index = value.data() + value.size() + 1;
        }
        return true;
    }

    /// A value of an event that is neither a string, a number nor its arguments.
    error_code readOther(std::string_view text, bool isId, ParsedEvent &event, std::string_view &id)
    {
        if (!m_checker.isValid(text))
            return simdjson::TAPE_ERROR;
        if (const std::size_t colon = text.find(':'); isId && colon != std::string_view::npos) {
            event.hasGlobalId = text.find("global") < colon;
            id = text.substr(colon + 1);
            id.remove_prefix(std::min(id.find_first_not_of(" \t\r\n\""), id.size()));
            id = id.substr(0, id.find_first_of(" \t\r\n\"}"));
        }
        return SUCCESS;
    }

    simdjson_inline error_code readArguments(ondemand::value &value, ParsedEvent &event)
    {
        // Shorter numbers have so few values that they are cheaper as part of the template.
        constexpr std::size_t shortestBlank = 3;
        ondemand::object arguments;
        SIMDJSON_TRY(value.get_object().get(arguments));
        CorrelationId sequenceNumber = CorrelationId::None;
        bool isBackward = false;
        for (auto member : arguments) {
            SIMDJSON_TRY(member.error());
            ondemand::field &field = member.value_unsafe();
            const std::string_view key = keyText(field);
            std::string_view text;
            SIMDJSON_TRY(rawJson(field.value(), text));

            m_form.append(key);
            m_form.endField();
            if (text.size() >= shortestBlank && looksLikeNumber(text)) {
                m_numbers.append(text);
                m_numbers.endField();
            } else {
                m_form.append(text);
            }
            m_form.endField();

            if (key == "correlation")
                event.correlation = parseCorrelation(text);
            else if (key == "Sequence number")
                sequenceNumber = parseCorrelation(text);
            else if (key == "Fwd thread id")
                isBackward = parseCorrelation(text) > CorrelationId{0};
        }
        if (sequenceNumber != CorrelationId::None && sequenceNumber < CorrelationId{maxTimestamp})
            event.autograd = makeAutogradLink(static_cast<std::int64_t>(sequenceNumber), isBackward);
        return SUCCESS;
    }

    simdjson_inline std::string_view joined(std::string_view first, std::string_view last)
    {
        m_key.clear();
        m_key.append(first);
        m_key.endField();
        m_key.append(last);
        return m_key.text();
    }

    ondemand::parser m_parser;
    JsonRepairer m_checker;
    Scratch m_key;
    Scratch m_form;
    Scratch m_numbers;
    /// An empty view that `Scratch::append` may read past.
    std::string_view m_empty;
    std::optional<ThreadText> m_lastThread;
    bool m_keepLaunchFlows = true;
};

void EventBatch::clear()
{
    events.clear();
    numbers.clear();
    elements = 0;
    repaired = unreadable = 0;
}

void EventBatch::noteUnreadable(std::uint64_t elementsOnTheirWay)
{
    if (unreadable++ == 0)
        beforeUnreadable = elements + elementsOnTheirWay;
}

EventParser::EventParser() : m_reader(std::make_unique<Reader>()) {}
EventParser::~EventParser() = default;

bool EventParser::parse(std::string_view array, EventBatch &batch, bool keepLaunchFlows)
{
    const std::size_t events = batch.events.size();
    const std::uint64_t elements = batch.elements;
    if (m_reader->read(array, batch, keepLaunchFlows) == SUCCESS)
        return true;
    batch.events.resize(events);
    batch.elements = elements;
    return false;
}

} // namespace warptally
