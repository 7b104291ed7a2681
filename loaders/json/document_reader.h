#pragma once

#include "loaders/json/event_scanner.h"

#include <functional>

namespace warptally {

/// Follows a trace-event document in order, through any damage. It sees only the two ends of a file, and blocks that
/// could not be read on their own.
class DocumentReader
{
public:
    /// One event may be this long. A top-level value that is longer is passed over.
    static constexpr std::size_t maxEventBytes = std::size_t{64} << 20;

    /// Takes a top-level key and its value, as valid JSON.
    using MemberHandler = std::function<void(std::string_view, std::string_view)>;

    explicit DocumentReader(MemberHandler onMember) : m_onMember(std::move(onMember)) {}

    /// Adds the events that are now whole to `batch`. Returns whether more text is of any use.
    bool feed(std::string_view text, bool isLast, EventBatch &batch, bool keepLaunchFlows);

    /// Whether the next text would start an event, so that a run of whole events can bypass this reader.
    [[nodiscard]] bool isBetweenEvents() const { return m_state == State::InEvents && m_pending.empty(); }
    [[nodiscard]] bool foundEvents() const { return m_foundEvents; }
    [[nodiscard]] bool rootIsArray() const { return m_rootIsArray; }
    /// Whether it had one of the top-level keys that traces have.
    [[nodiscard]] bool hasTraceKeys() const { return m_hasTraceKeys; }
    [[nodiscard]] bool metLimit() const { return m_metLimit; }
    /// Why the document was not read to its end, if it was not.
    [[nodiscard]] const std::string &errorMessage() const { return m_errorMessage; }

private:
    enum class State { BeforeRoot, InRoot, InLongValue, SeekingKey, InEvents, AfterRoot, Stopped };

    // Each takes what it can from the front of `m_rest`, and returns false if it needs more text.
    bool readRoot();
    bool readMember(EventBatch &batch);
    bool readEvents(EventBatch &batch, bool keepLaunchFlows);
    bool passLongValue();
    bool seekKey();

    bool stop(std::string errorMessage);
    bool stopAtLimit(std::string errorMessage);

    MemberHandler m_onMember;
    EventScanner m_scanner;
    JsonRepairer m_repairer;
    State m_state = State::BeforeRoot;
    std::string m_pending;
    std::string_view m_rest;
    /// Reading is tried again when this much is pending, so that a long event is not read once a block.
    std::size_t m_requested = 0;
    bool m_isLast = false;
    bool m_foundEvents = false;
    bool m_rootIsArray = false;
    bool m_hasTraceKeys = false;
    bool m_metLimit = false;
    std::string m_errorMessage;
    struct {
        int depth = 0;
        bool inString = false;
        bool isEscaped = false;
    } m_longValue;
};

} // namespace warptally
