#pragma once

#include "model/table/activity_table.h"
#include "model/trace/trace.h"

namespace warptally {

inline constexpr std::string_view graphIdArgument = "graph id";
/// An argument by which a cut trace, which may lack the rest of the replay, keeps a kernel's position.
inline constexpr std::string_view graphPositionArgument = "graph position";

/// Each activity's position in a graph; a rank without replays gets no column. Where the trace has no graph ids,
/// replays with one sequence of kernels are one graph, in every rank.
IdVector<RankId, std::vector<GraphPosition>> assignGraphPositions(const Trace &trace);

// Ranks that are attributed one at a time number their graphs each on its own. These let that be put right.

/// Replays that ran the same kernels.
struct GraphVariant {
    std::uint32_t statedId = 0;
    /// Indices in the signature table's names.
    std::vector<std::uint32_t> kernels;
    /// It ran on several streams, and so in no fixed order.
    bool branches = false;
    /// Its kernels state their positions.
    bool isPinned = false;
    /// Whether every replay of it was at the start, or at the end, of a capture, where recording may have cut it.
    bool mayLackHead = true;
    bool mayLackTail = true;
    /// The graph that it is, or is a part of, and where in that graph it begins.
    std::uint32_t graph = 0;
    std::uint32_t offset = 0;

    bool operator==(const GraphVariant &) const = default;
};

/// All that the numbers of a trace's graphs follow from.
struct GraphSignatureTable {
    std::vector<std::string> names;
    std::vector<GraphVariant> variants;

    bool operator==(const GraphSignatureTable &) const = default;
};

GraphSignatureTable collectGraphSignatures(const Trace &trace);

/// The positions that change, each by its old graph and position.
using GraphIdRemap = std::map<std::pair<std::uint32_t, std::uint32_t>, GraphPosition>;

/// For the signature tables of single ranks, in order of rank: how their positions differ from those that all ranks
/// together have. Nothing if what one rank took for one graph is two.
std::optional<std::vector<GraphIdRemap>>
renumberGraphs(const std::vector<const GraphSignatureTable *> &signatureTables);

GraphPosition remapPosition(GraphPosition graphPosition, const GraphIdRemap &moves);

} // namespace warptally
