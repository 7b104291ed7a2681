#pragma once

#include "loaders/io/importer.h"
#include "loaders/nsys/lookup_tables.h"

#include <span>

namespace warptally::nsys {

/// A row of the table of graph nodes: a node is made, or said to be a copy of another.
struct NodeEvent {
    GraphNodeId node{};
    std::optional<GraphNodeId> original;
    std::int64_t globalTid = 0;
    Ns time = 0;
};

/// What some rows say about one process.
struct ProcessPart {
    RankBuilder builder;
    std::uint64_t rows = 0;
    std::vector<NodeEvent> nodes;
    /// Ranges that never ended. They are added when the capture's end is known.
    RankBuilder open;
    std::map<std::string, std::string> threadNames;
};

using Parts = std::map<ProcessId, ProcessPart>;

/// The tables that hold events, in the order in which their rows count as written.
std::vector<std::string_view> listEventTables(const Database &database);

/// Reads some rows of one of those, as the slices that PyTorch's profiler would have written for them.
Parts readTable(const Database &database, const LookupTables &lookupTables, std::string_view table, RowRange range,
                const Progress &progress);

} // namespace warptally::nsys
