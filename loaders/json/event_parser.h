#pragma once

#include "model/trace/rank_builder.h"

#include <memory>

namespace warptally {

// Ids in one parser's own pools, so that parsers share nothing.
enum class LocalThreadId : std::uint32_t {};
enum class LocalTypeId : std::uint32_t {};
enum class LocalTemplateId : std::uint32_t {};

inline constexpr Ns missingTime = -maxTimestamp;
/// The duration of an event that has no `dur` at all.
inline constexpr Ns stillOpen = missingTime + 1;

struct ParsedEvent {
    Ns start = missingTime;
    Ns duration = missingTime;
    /// `args.correlation`, or the `id` of a flow or an async event: itself if it is a number, else a hash.
    CorrelationId correlation = CorrelationId::None;
    CorrelationId autograd = CorrelationId::None;
    LocalThreadId thread{};
    LocalTypeId type{};
    LocalTemplateId argumentTemplate{};
    std::uint32_t numbersOffset = 0;
    char phase = 0;
    /// A flow's end belongs to the slice around it, not to the next.
    bool bindsEnclosing = false;
    /// An async event's id holds in all processes.
    bool hasGlobalId = false;
};

/// Events in file order. The pools outlive `clear`, so that later batches reuse their ids.
struct EventBatch {
    std::vector<ParsedEvent> events;
    std::string numbers;
    /// Elements of the array, kept or not.
    std::uint64_t elements = 0;
    std::int64_t repaired = 0;
    /// Regions that held no event that could be read, and how many elements precede the first.
    std::int64_t unreadable = 0;
    std::uint64_t beforeUnreadable = 0;
    /// `PID \0 TID` and `CATEGORY \0 NAME`, still escaped.
    StringPool<LocalThreadId> threads;
    StringPool<LocalTypeId> types;
    StringPool<LocalTemplateId> templates;

    void clear();
    /// `elementsOnTheirWay` precede it, but are not in the batch yet.
    void noteUnreadable(std::uint64_t elementsOnTheirWay);
};

/// Parses JSON arrays of trace events. One parser serves one thread at a time.
class EventParser
{
public:
    /// The parser may read this many bytes past the end of its text.
    static constexpr std::size_t padding = 64;

    EventParser();
    ~EventParser();

    /// Adds the array's events to `batch`. If `array` is not one valid array of objects, adds none and returns false.
    [[nodiscard]] bool parse(std::string_view array, EventBatch &batch, bool keepLaunchFlows);

private:
    class Reader;
    std::unique_ptr<Reader> m_reader;
};

} // namespace warptally
