#include "model/table/pivot.h"

#include "model/base/text.h"

#include <tbb/combinable.h>
#include <tbb/parallel_for.h>

#include <ranges>

namespace warptally {
namespace {

/// One rank's rows, under a set's windows.
class RankView
{
public:
    RankView(const ActivityTable &activityTable, const WindowSet &windows, RankId id)
        : m_id(id), m_rank(activityTable.trace->ranks[id]), m_activityTable(activityTable.ranks[id]),
          m_windowByActivity(windows.ranks[id].windowByActivity)
    {
    }

    [[nodiscard]] LabelId label(Dimension dimension, Row row) const
    {
        return dimension == Dimension::Window ? static_cast<LabelId>(m_windowByActivity[row])
                                              : m_activityTable.label(m_rank, dimension, row);
    }

    template <typename Visit>
    void select(std::span<const DimensionFilter> where, Visit &&visit) const
    {
        // Most filters depend on the work alone, so they are tried once for each.
        IdVector<LabelSetId, char> labelSetPasses(m_activityTable.columns[Dimension::Rank].size(), true);
        std::vector<const DimensionFilter *> perRow;
        for (const DimensionFilter &filter : where) {
            if (filter.flags || getDescriptor(filter.dimension).storage != DimensionStorage::LabelSet) {
                perRow.push_back(&filter);
                continue;
            }
            for (const LabelSetId labelSet : labelSetPasses.ids())
                labelSetPasses[labelSet] &=
                    char(filter.labels.contains(m_activityTable.columns[filter.dimension][indexOf(labelSet)]));
        }
        for (Row row = 0; row < m_windowByActivity.size(); ++row) {
            const auto passes = [&](const DimensionFilter *filter) {
                return filter->flags ? (*filter->flags)[m_id][row]
                                     : filter->labels.contains(label(filter->dimension, row));
            };
            if (m_windowByActivity[row] != WindowId::None && labelSetPasses[m_activityTable.labelSet[row]] &&
                std::ranges::all_of(perRow, passes))
                visit(row);
        }
    }

    /// Calls `take(findOrInsertIndex(key), window, total)` until all is added. The window means something only if
    /// `byWindow`.
    template <typename SlotOf, typename Take>
    void addUp(const std::vector<Dimension> &by, std::span<const DimensionFilter> where, bool byWindow,
               SlotOf &&findOrInsertIndex, Take &&take) const
    {
        // Neighbouring rows of one work mostly share their key, so its total is kept aside until the key changes.
        struct Pending {
            PivotKey key;
            std::optional<std::uint32_t> slot;
            WindowId window{};
            std::optional<Total> total;
        };
        IdVector<LabelSetId, Pending> pending(m_activityTable.columns[Dimension::Rank].size());
        std::vector<std::size_t> varying;
        for (std::size_t index = 0; index < by.size(); ++index) {
            if (getDescriptor(by[index]).storage != DimensionStorage::LabelSet)
                varying.push_back(index);
        }
        const auto flush = [&](Pending &entry) {
            if (entry.total)
                take(*entry.slot, entry.window, *entry.total);
            entry.total = Total();
        };
        select(where, [&](Row row) {
            Pending &entry = pending[m_activityTable.labelSet[row]];
            if (!entry.slot || std::ranges::any_of(varying, [&](std::size_t index) {
                    return entry.key[index] != label(by[index], row);
                })) {
                flush(entry);
                entry.key.clear();
                for (const Dimension dimension : by)
                    entry.key.push_back(label(dimension, row));
                entry.slot = findOrInsertIndex(entry.key);
            } else if (byWindow && entry.window != m_windowByActivity[row]) {
                flush(entry);
            }
            entry.window = m_windowByActivity[row];
            *entry.total += {m_rank.activities.count(row), m_rank.activities.duration[row]};
        });
        std::ranges::for_each(pending, flush);
    }

private:
    RankId m_id;
    const Rank &m_rank;
    const RankLabelColumns &m_activityTable;
    const std::vector<WindowId> &m_windowByActivity;
};

bool isLabelLess(const ActivityTable &activityTable, Dimension dimension, LabelId a, LabelId b)
{
    return dimension == Dimension::Window ? a < b : isNaturallyLess(activityTable.labels[a], activityTable.labels[b]);
}

void nest(const ActivityTable &activityTable, const std::vector<Dimension> &by, std::span<const PivotRow> rows,
          std::size_t level, PivotNode &node)
{
    for (const PivotRow &row : rows)
        node.total += row.total;
    if (level == by.size())
        return;
    while (!rows.empty()) {
        const LabelId label = rows.front().key[level];
        const std::size_t count =
            std::ranges::find_if(rows, [&](const PivotRow &row) { return row.key[level] != label; }) - rows.begin();
        nest(activityTable, by, rows.first(count), level + 1, node.children.emplace_back(PivotNode{label}));
        rows = rows.subspan(count);
    }
    std::ranges::sort(node.children, [&](const PivotNode &a, const PivotNode &b) {
        return a.total.ns != b.total.ns ? a.total.ns > b.total.ns
                                        : isLabelLess(activityTable, by[level], a.label, b.label);
    });
}

} // namespace

DimensionFilter makeFilter(const ActivityTable &activityTable, Dimension dimension,
                           const std::vector<std::string> &texts)
{
    DimensionFilter filter{dimension};
    for (const std::string &text : texts) {
        if (const auto label = activityTable.findLabel(dimension, text))
            filter.labels.insert(*label);
    }
    return filter;
}

DimensionFilter makeFilter(const ActivityTable &activityTable, const WindowSet &windows, Dimension dimension,
                           const Pattern &pattern)
{
    DimensionFilter filter{dimension};
    for (const PivotRow &row : computeUnsortedPivot(activityTable, windows, {dimension}, {})) {
        if (pattern.matches(activityTable.text(dimension, row.key.front())))
            filter.labels.insert(row.key.front());
    }
    return filter;
}

DimensionFilter makeKernelFilter(const ActivityTable &activityTable)
{
    return makeFilter(activityTable, Dimension::Kind, {std::string(getKindName(SliceKind::Kernel))});
}

std::vector<Row> selectActivities(const ActivityTable &activityTable, const WindowSet &windows, RankId rank,
                                  std::span<const DimensionFilter> where)
{
    std::vector<Row> rows;
    RankView(activityTable, windows, rank).select(where, [&](Row row) { rows.push_back(row); });
    return rows;
}

std::vector<PivotRow> computeUnsortedPivot(const ActivityTable &activityTable, const WindowSet &windows,
                                           const std::vector<Dimension> &by, const std::vector<DimensionFilter> &where)
{
    tbb::combinable<RowsByKey> partial;
    tbb::parallel_for(std::size_t{0}, activityTable.ranks.size(), [&](std::size_t index) {
        RowsByKey &threadRows = partial.local();
        RankView(activityTable, windows, static_cast<RankId>(index))
            .addUp(
                by, where, false, [&](const PivotKey &key) { return threadRows.findOrInsertIndex(key); },
                [&](std::uint32_t slot, WindowId, Total total) { threadRows.rows[slot].total += total; });
    });
    RowsByKey all;
    partial.combine_each([&](RowsByKey &part) {
        if (part.rows.size() > all.rows.size())
            std::swap(all, part);
        for (const PivotRow &row : part.rows)
            all.rows[all.findOrInsertIndex(row.key)].total += row.total;
    });
    return std::move(all.rows);
}

WindowedPivot computePivotByWindow(const ActivityTable &activityTable, const WindowSet &windows, RankId rank,
                                   const std::vector<Dimension> &by, const std::vector<DimensionFilter> &where)
{
    WindowedPivot result;
    result.windows.resize(windows.ranks[rank].spans.size());
    RowsByKey keys;
    RankView(activityTable, windows, rank)
        .addUp(
            by, where, true, [&](const PivotKey &key) { return keys.findOrInsertIndex(key); },
            [&](std::uint32_t slot, WindowId window, Total total) { result.windows[window].push_back({slot, total}); });
    for (PivotRow &row : keys.rows)
        result.keys.push_back(std::move(row.key));
    return result;
}

std::vector<PivotRow> pivot(const ActivityTable &activityTable, const WindowSet &windows,
                            const std::vector<Dimension> &by, const std::vector<DimensionFilter> &where)
{
    std::vector<PivotRow> rows = computeUnsortedPivot(activityTable, windows, by, where);
    sortRows(activityTable, by, rows);
    return rows;
}

void sortRows(const ActivityTable &activityTable, const std::vector<Dimension> &by, std::vector<PivotRow> &rows)
{
    std::ranges::sort(rows, [&](const PivotRow &a, const PivotRow &b) {
        if (a.total.ns != b.total.ns)
            return a.total.ns > b.total.ns;
        const std::size_t index = std::ranges::mismatch(a.key, b.key).in1 - a.key.begin();
        return index < by.size() && isLabelLess(activityTable, by[index], a.key[index], b.key[index]);
    });
}

PivotNode buildPivotTree(const ActivityTable &activityTable, const WindowSet &windows, const std::vector<Dimension> &by,
                         const std::vector<DimensionFilter> &where)
{
    return nestRows(activityTable, by, computeUnsortedPivot(activityTable, windows, by, where));
}

PivotNode nestRows(const ActivityTable &activityTable, const std::vector<Dimension> &by, std::vector<PivotRow> rows)
{
    std::ranges::sort(rows, {}, &PivotRow::key);
    PivotNode root;
    nest(activityTable, by, rows, 0, root);
    return root;
}

std::vector<Dimension> getDimensions(const ActivityTable &activityTable, const std::vector<std::string> &names)
{
    return names | std::views::transform([&](const std::string &name) { return activityTable.dimension(name); }) |
           std::ranges::to<std::vector>();
}

std::vector<DimensionFilter> getFilters(const ActivityTable &activityTable, const WindowSet &windows,
                                        const NamedPivot &named)
{
    std::vector<DimensionFilter> where;
    if (!named.where.contains("kind"))
        where.push_back(makeKernelFilter(activityTable));
    for (const auto &[name, pattern] : named.where)
        where.push_back(makeFilter(activityTable, windows, activityTable.dimension(name), pattern));
    return where;
}

} // namespace warptally
