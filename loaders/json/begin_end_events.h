#pragma once

#include "model/trace/rank_builder.h"

namespace warptally {

/// The beginning or the end of a slice that a file writes as two events.
struct BeginEndEvent {
    Ns time = 0;
    ThreadId thread{};
    TypeId type{};
    ArgumentTemplateId argumentTemplate{};
    ArgumentOffset argumentOffset;
    bool isBegin = true;
    CorrelationId correlation = CorrelationId::None;
    /// Edges nest among those of one stack: a thread, or an async id.
    std::uint64_t stack = 0;
};

struct BeginEndEvents {
    std::vector<BeginEndEvent> paired;
    std::vector<BeginEndEvent> neverEnding;
};

/// Pairs the edges, in order of time, into slices. Those left open last to the capture's end.
void pairBeginEndEvents(BeginEndEvents beginEndEvents, RankBuilder &builder);

} // namespace warptally
