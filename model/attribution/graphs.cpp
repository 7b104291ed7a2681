#include "model/attribution/graphs.h"

#include "model/base/pattern.h"
#include "model/base/text.h"

#include <absl/container/flat_hash_set.h>

#include <format>
#include <numeric>

namespace warptally {
namespace {

enum class KernelId : std::uint32_t {};
enum class VariantId : std::uint32_t {};

using Variant = GraphVariant;
using Kernels = std::vector<std::uint32_t>;

struct Run {
    RankId rank;
    const Replay *replay;
    VariantId variant;
    /// Each kernel's position in its variant, where this replay ran them in another order.
    std::vector<std::uint32_t> order;
};

std::uint32_t readNumberArgument(const Rank &rank, Row activity, std::string_view argument)
{
    const auto number =
        parseInteger(stripZeroFraction(formatJsonForDisplay(rank.argument(rank.activities.slice[activity], argument))));
    return static_cast<std::uint32_t>(std::max<std::int64_t>(number.value_or(0), 0));
}

std::vector<std::uint32_t> orderByName(const Kernels &kernels)
{
    std::vector<std::uint32_t> order(kernels.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t index) { return kernels[index]; });
    return order;
}

/// Each kernel's position in a variant that has the same ones; nothing if they are in its order.
std::vector<std::uint32_t> findPositions(const Variant &variant, const Kernels &kernels)
{
    if (kernels == variant.kernels)
        return {};
    const auto here = orderByName(kernels);
    const auto there = orderByName(variant.kernels);
    std::vector<std::uint32_t> positions(kernels.size());
    for (std::size_t index = 0; index < here.size(); ++index)
        positions[here[index]] = there[index];
    return positions;
}

class GraphFinder
{
public:
    void add(const Trace &trace, RankId id)
    {
        const Rank &rank = trace.ranks[id];
        IdVector<TypeId, std::optional<KernelId>> kernelOf;
        for (const SliceType &type : rank.types)
            kernelOf.add(type.kind == SliceKind::Kernel ? std::optional(m_names.intern(type.name)) : std::nullopt);

        for (const Replay &replay : rank.replays) {
            const Row first = replay.activities.front();
            Kernels kernels;
            bool branches = false;
            for (const Row row : replay.activities) {
                if (const auto kernel = kernelOf[rank.typeId(rank.activities.slice[row])])
                    kernels.push_back(static_cast<std::uint32_t>(*kernel));
                branches = branches || rank.activities.slice[row].track != rank.activities.slice[first].track;
            }
            Run run{id, &replay, findOrAddVariant(readNumberArgument(rank, first, graphIdArgument), kernels, branches)};
            Variant &variant = m_variants[run.variant];
            run.order = findPositions(variant, kernels);
            variant.isPinned =
                variant.isPinned || !rank.argument(rank.activities.slice[first], graphPositionArgument).empty();
            const auto capture =
                std::ranges::lower_bound(rank.captures, rank.activities.start[first], {}, &TimeRange::end);
            const Replay *next = &replay == &rank.replays.back() ? nullptr : &replay + 1;
            variant.mayLackHead = variant.mayLackHead && rank.activities.launch[first] == LaunchId::None;
            variant.mayLackTail =
                variant.mayLackTail && (!next || capture == rank.captures.end() ||
                                        rank.activities.start[next->activities.front()] > capture->end);
            m_runs.push_back(std::move(run));
        }
    }

    /// A variant of another finder's, as a run of one of this one's.
    Run add(const GraphSignatureTable &signatureTable, const Variant &other)
    {
        std::vector<std::optional<KernelId>> ids(signatureTable.names.size());
        Kernels kernels;
        for (const std::uint32_t name : other.kernels) {
            ids[name] = ids[name] ? ids[name] : m_names.intern(signatureTable.names[name]);
            kernels.push_back(static_cast<std::uint32_t>(*ids[name]));
        }
        const VariantId id = findOrAddVariant(other.statedId, kernels, other.branches);
        m_variants[id].mayLackHead = m_variants[id].mayLackHead && other.mayLackHead;
        m_variants[id].mayLackTail = m_variants[id].mayLackTail && other.mayLackTail;
        return {.variant = id, .order = findPositions(m_variants[id], kernels)};
    }

    [[nodiscard]] const Variant &variant(VariantId id) const { return m_variants[id]; }

    /// Only the names of the graphs' kernels are listed, in their order, so that ranks that ran the same are equal.
    [[nodiscard]] GraphSignatureTable signatureTable() const
    {
        GraphSignatureTable signatureTable{.variants = m_variants};
        absl::flat_hash_map<std::uint32_t, std::uint32_t> listed;
        for (Variant &variant : signatureTable.variants) {
            for (std::uint32_t &kernel : variant.kernels) {
                kernel = getOrCompute(listed, kernel, [&] {
                    signatureTable.names.push_back(m_names[static_cast<KernelId>(kernel)]);
                    return static_cast<std::uint32_t>(signatureTable.names.size() - 1);
                });
            }
        }
        return signatureTable;
    }

    void numberGraphs()
    {
        absl::flat_hash_set<std::uint32_t> stated;
        for (const Variant &variant : m_variants)
            stated.insert(variant.statedId);
        std::uint32_t last = 0;
        std::vector<std::pair<Variant *, const Variant *>> parts;
        for (Variant &variant : m_variants) {
            if (const Variant *whole = findWhole(variant)) {
                parts.emplace_back(&variant, whole);
            } else if (variant.statedId != 0) {
                variant.graph = variant.statedId;
            } else {
                while (stated.contains(++last)) {
                }
                variant.graph = last;
            }
        }
        // Longest first, since a part can be part of a part.
        std::ranges::stable_sort(parts, std::greater(), [](const auto &part) { return part.first->kernels.size(); });
        for (const auto &[part, whole] : parts) {
            part->graph = whole->graph;
            part->offset += whole->offset;
        }
    }

    void graphPosition(const Trace &trace, IdVector<RankId, std::vector<GraphPosition>> &positions) const
    {
        for (const Run &run : m_runs) {
            const Rank &rank = trace.ranks[run.rank];
            const Variant &variant = m_variants[run.variant];
            const std::vector<Row> &rows = run.replay->activities;
            const bool isPinned = !rank.argument(rank.activities.slice[rows.front()], graphPositionArgument).empty();
            positions[run.rank].resize(rank.activities.size());
            std::uint32_t next = 0;
            for (const Row row : rows) {
                GraphPosition &graphPosition = positions[run.rank][row] = {variant.graph, 0};
                if (isPinned) {
                    graphPosition.position = readNumberArgument(rank, row, graphPositionArgument);
                } else if (rank.type(rank.activities.slice[row]).kind == SliceKind::Kernel) {
                    graphPosition.position = 1 + variant.offset + (run.order.empty() ? next : run.order[next]);
                    ++next;
                }
            }
        }
    }

private:
    VariantId findOrAddVariant(std::uint32_t statedId, const Kernels &kernels, bool branches)
    {
        // The branches of a graph run side by side, in no fixed order.
        Kernels key = kernels;
        if (branches)
            std::ranges::sort(key);
        return getOrCompute(m_variantIds, {statedId, key},
                            [&] { return m_variants.add({statedId, kernels, branches}); });
    }

    /// The graph of which recording caught only `part`. Sets the part's offset in it.
    const Variant *findWhole(Variant &part) const
    {
        if (!part.mayLackHead && !part.mayLackTail)
            return nullptr;
        for (const Variant &whole : m_variants) {
            if (whole.kernels.size() <= part.kernels.size() || whole.statedId != part.statedId || part.kernels.empty())
                continue;
            const auto missing = static_cast<std::uint32_t>(whole.kernels.size() - part.kernels.size());
            if (part.mayLackHead &&
                std::equal(part.kernels.begin(), part.kernels.end(), whole.kernels.begin() + missing)) {
                part.offset = missing;
                return &whole;
            }
            if (part.mayLackTail && std::equal(part.kernels.begin(), part.kernels.end(), whole.kernels.begin()))
                return &whole;
        }
        return nullptr;
    }

    StringPool<KernelId> m_names;
    IdVector<VariantId, Variant> m_variants;
    absl::flat_hash_map<std::pair<std::uint32_t, Kernels>, VariantId> m_variantIds;
    std::vector<Run> m_runs;
};

GraphFinder findGraphs(const Trace &trace)
{
    GraphFinder finder;
    for (const RankId id : trace.ranks.ids()) {
        if (!trace.ranks[id].replays.empty())
            finder.add(trace, id);
    }
    finder.numberGraphs();
    return finder;
}

} // namespace

IdVector<RankId, std::vector<GraphPosition>> assignGraphPositions(const Trace &trace)
{
    const GraphFinder finder = findGraphs(trace);
    IdVector<RankId, std::vector<GraphPosition>> positions(trace.ranks.size());
    finder.graphPosition(trace, positions);
    return positions;
}

GraphSignatureTable collectGraphSignatures(const Trace &trace)
{
    return findGraphs(trace).signatureTable();
}

std::optional<std::vector<GraphIdRemap>> renumberGraphs(const std::vector<const GraphSignatureTable *> &signatureTables)
{
    if (signatureTables.size() == 1)
        return std::vector<GraphIdRemap>(1);
    GraphFinder finder;
    std::vector<Run> runs;
    for (const GraphSignatureTable *signatureTable : signatureTables) {
        for (const Variant &variant : signatureTable->variants)
            runs.push_back(finder.add(*signatureTable, variant));
    }
    finder.numberGraphs();

    std::vector<GraphIdRemap> all;
    auto run = runs.begin();
    for (const GraphSignatureTable *signatureTable : signatureTables) {
        GraphIdRemap &moves = all.emplace_back();
        const auto move = [&](GraphPosition from, GraphPosition to) {
            return moves.try_emplace({from.graph, from.position}, to).first->second == to;
        };
        for (auto variant = signatureTable->variants.begin(); variant != signatureTable->variants.end();
             ++variant, ++run) {
            const Variant &common = finder.variant(run->variant);
            bool agrees = move({variant->graph, 0}, {common.graph, 0});
            for (std::uint32_t index = 0; !variant->isPinned && index < variant->kernels.size(); ++index)
                agrees = agrees &&
                         move({variant->graph, 1 + variant->offset + index},
                              {common.graph, 1 + common.offset + (run->order.empty() ? index : run->order[index])});
            if (!agrees)
                return std::nullopt;
        }
        const auto stays = [](const GraphIdRemap::value_type &one) {
            return one.first == std::pair(one.second.graph, one.second.position);
        };
        if (std::ranges::all_of(moves, stays))
            moves.clear();
    }
    return all;
}

GraphPosition remapPosition(GraphPosition graphPosition, const GraphIdRemap &moves)
{
    const auto graph = moves.find({graphPosition.graph, 0});
    if (graph == moves.end())
        return graphPosition;
    const auto kernel = moves.find({graphPosition.graph, graphPosition.position});
    return {graph->second.graph, kernel == moves.end() ? graphPosition.position : kernel->second.position};
}

} // namespace warptally
