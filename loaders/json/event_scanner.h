#pragma once

#include "loaders/json/event_parser.h"
#include "loaders/json/json_repairer.h"

namespace warptally {

/// Reads an interval of the event array that may be damaged. It goes in short pieces, so that only those with a fault
/// take the repairer's slow path.
class EventScanner
{
public:
    enum class Stop {
        /// All is read, and the next text would start an event.
        BetweenEvents,
        NeedsMore,
        /// Just after its `]`.
        ArrayEnd,
        /// At a top-level key, after damage that hid the array's end.
        RootKey,
        Truncated,
        /// The file ends in damage.
        LostAtEnd,
        TooDeep,
        TooDamaged,
    };

    struct Result {
        Stop stop = Stop::BetweenEvents;
        /// Of the text that is done with.
        std::size_t length = 0;
    };

    /// `text` begins between two events, and runs to the file's end if `isLast`.
    Result scan(std::string_view text, bool isLast, EventBatch &batch, bool keepLaunchFlows);

    EventParser parser;

private:
    Stop repairNext();
    Stop skipDamage();
    [[nodiscard]] bool parsePiece();

    JsonRepairer m_repairer;
    Lookahead m_text;
    std::size_t m_offset = 0;
    bool m_isLast = false;
    bool m_keepLaunchFlows = true;
    EventBatch *m_batch = nullptr;
    /// `[` and events, each with a comma after it.
    std::string m_piece;
    std::uint64_t m_eventsInPiece = 0;
};

} // namespace warptally
