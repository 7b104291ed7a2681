#pragma once

#include "loaders/json/begin_end_events.h"
#include "loaders/json/event_parser.h"

#include <array>
#include <atomic>

namespace warptally {

/// Moves one parser's batches into a builder, translating each of its local ids once.
class BatchMerger
{
public:
    /// `sawCorrelation` is set by the first activity with a correlation id; launch flows are then dropped.
    void merge(const EventBatch &batch, RankBuilder &builder, BeginEndEvents &beginEndEvents,
               std::atomic<bool> &sawCorrelation);

private:
    struct LocalThread {
        ThreadId id{};
        std::array<std::optional<TrackId>, indexOf(SliceKind::Counter) + 1> tracks;
    };
    struct LocalType {
        std::string category;
        std::string name;
        /// As a slice of a thread, an instant, a counter and an async slice.
        std::array<std::optional<TypeId>, 4> ids;
    };

    LocalThread &getThread(const ParsedEvent &event);
    ThreadId getAsyncLane(const ParsedEvent &event);
    LocalType &getLocalType(const ParsedEvent &event);
    TypeId getType(const ParsedEvent &event);
    ArgumentTemplateId getTemplate(const ParsedEvent &event);
    void addSlice(const ParsedEvent &event, ArgumentOffset argumentOffset);
    void addBeginEndEvent(const ParsedEvent &event, ArgumentOffset argumentOffset);
    void addFlow(const ParsedEvent &event);
    void addName(const ParsedEvent &event, ArgumentOffset argumentOffset);

    const EventBatch *m_batch = nullptr;
    RankBuilder *m_builder = nullptr;
    BeginEndEvents *m_beginEndEvents = nullptr;
    bool m_sawCorrelation = false;
    IdVector<LocalThreadId, std::optional<LocalThread>> m_threads;
    IdVector<LocalTypeId, std::unique_ptr<LocalType>> m_types;
    IdVector<LocalTemplateId, std::optional<ArgumentTemplateId>> m_templates;
};

} // namespace warptally
