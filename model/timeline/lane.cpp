#include "model/timeline/lane.h"

#include <queue>

namespace warptally {

Lane::Lane(std::span<const Ns> start, std::span<const Ns> duration, std::vector<Row> rows)
    : m_start(start), m_duration(duration)
{
    const auto sumUp = [this](std::size_t count, auto pieceAt) {
        std::vector<LodNode> level;
        level.reserve((count + fanOut - 1) / fanOut);
        for (std::size_t first = 0; first < count; first += fanOut) {
            LodNode run = pieceAt(first);
            for (std::size_t index = first + 1; index < std::min(first + fanOut, count); ++index) {
                const LodNode part = pieceAt(index);
                run.span.extendTo(part.span);
                run.sum += part.sum;
                run.row = m_duration[part.row] > m_duration[run.row] ? part.row : run.row;
            }
            level.push_back(run);
        }
        return level;
    };
    std::vector<std::vector<LodNode>> levels;
    if (!rows.empty())
        levels.push_back(sumUp(rows.size(), [&](std::size_t index) { return getPiece(rows[index]); }));
    while (!levels.empty() && levels.back().size() > fanOut)
        levels.push_back(sumUp(levels.back().size(), [&](std::size_t index) { return levels.back()[index]; }));
    m_tree = std::make_shared<const Tree>(Tree{std::move(rows), std::move(levels)});
}

std::size_t Lane::findFirstFrom(Ns time) const
{
    return std::ranges::lower_bound(rows(), time, {}, [this](Row row) { return m_start[row]; }) - rows().begin();
}

std::optional<Row> Lane::sliceAt(Ns time, Ns reach) const
{
    std::optional<Row> nearest;
    Ns minimum = reach;
    visit({time - reach, time + reach}, reach / 8, [&](const LodNode &piece) {
        const Ns distance = std::max({piece.span.start - time, time - piece.span.end, Ns{0}});
        if (distance <= minimum) {
            minimum = distance;
            nearest = piece.row;
        }
    });
    return nearest;
}

std::vector<Lane> packLanes(std::span<const Ns> start, std::span<const Ns> duration, const std::vector<Row> &rows)
{
    using Taken = std::pair<Ns, std::size_t>;
    std::priority_queue<Taken, std::vector<Taken>, std::greater<>> taken;
    std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> free;
    std::vector<std::vector<Row>> dealt;
    for (const Row row : rows) {
        for (; !taken.empty() && taken.top().first <= start[row]; taken.pop())
            free.push(taken.top().second);
        if (free.empty()) {
            free.push(dealt.size());
            dealt.emplace_back();
        }
        dealt[free.top()].push_back(row);
        taken.emplace(start[row] + duration[row], free.top());
        free.pop();
    }
    std::vector<Lane> lanes;
    lanes.reserve(dealt.size());
    for (std::vector<Row> &laneRows : dealt)
        lanes.emplace_back(start, duration, std::move(laneRows));
    return lanes;
}

} // namespace warptally
