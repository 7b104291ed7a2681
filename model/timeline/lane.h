#pragma once

#include "model/base/ids.h"
#include "model/base/time.h"

#include <memory>
#include <span>

namespace warptally {

/// Some rows of a table, to be drawn on one line, with summaries of ever longer runs of them above.
/// Drawing descends only until a run is too narrow to show its parts, so a frame costs pixels, not slices.
class Lane
{
public:
    /// One slice, or a run of them.
    struct LodNode {
        TimeRange span;
        /// Durations added, in ns.
        float sum = 0;
        /// The longest slice, which stands for the run.
        Row row = 0;
    };

    Lane() : Lane({}, {}, {}) {}
    /// `rows` are in order of start. The columns must outlive the lane.
    Lane(std::span<const Ns> start, std::span<const Ns> duration, std::vector<Row> rows);

    /// The lane of those rows for which `keep` is true.
    template <typename Keep>
    [[nodiscard]] Lane subset(Keep &&keep) const
    {
        const auto count = static_cast<std::size_t>(std::ranges::count_if(rows(), keep));
        if (count == rows().size())
            return *this;
        std::vector<Row> kept;
        kept.reserve(count);
        if (count > 0)
            std::ranges::copy_if(rows(), std::back_inserter(kept), keep);
        return {m_start, m_duration, std::move(kept)};
    }

    [[nodiscard]] const std::vector<Row> &rows() const { return m_tree->rows; }
    [[nodiscard]] TimeRange span(Row row) const { return {m_start[row], m_start[row] + m_duration[row]}; }
    /// The index in `rows` of the first slice that starts at or after `time`.
    [[nodiscard]] std::size_t findFirstFrom(Ns time) const;
    /// The slice under `time`, or else the nearest within `reach`.
    [[nodiscard]] std::optional<Row> sliceAt(Ns time, Ns reach) const;

    /// Calls `take` with pieces that together hold every slice that touches `view`, in order of start.
    /// A piece longer than `resolution` is always a single slice.
    template <typename Take>
    void visit(TimeRange view, Ns resolution, Take &&take) const
    {
        if (!m_tree->levels.empty())
            descend(m_tree->levels.size() - 1, 0, view, resolution, take);
    }

private:
    static constexpr std::size_t fanOut = 4;

    struct Tree {
        std::vector<Row> rows;
        /// Each piece of a level sums up `fanOut` of the level below; the lowest sums up slices.
        std::vector<std::vector<LodNode>> levels;
    };

    [[nodiscard]] LodNode getPiece(Row row) const { return {span(row), static_cast<float>(m_duration[row]), row}; }

    template <typename Take>
    void descend(std::size_t level, std::size_t first, TimeRange view, Ns resolution, Take &take) const
    {
        const std::vector<LodNode> &runs = m_tree->levels[level];
        for (std::size_t index = first; index < std::min(first + fanOut, runs.size()); ++index) {
            const LodNode &run = runs[index];
            if (!run.span.intersects(view))
                continue;
            if (run.span.end - run.span.start <= resolution) {
                take(run);
            } else if (level > 0) {
                descend(level - 1, index * fanOut, view, resolution, take);
            } else {
                for (std::size_t position = index * fanOut;
                     position < std::min((index + 1) * fanOut, m_tree->rows.size()); ++position) {
                    if (const LodNode slice = getPiece(m_tree->rows[position]); slice.span.intersects(view))
                        take(slice);
                }
            }
        }
    }

    std::span<const Ns> m_start;
    std::span<const Ns> m_duration;
    /// Shared, so that a copy costs nothing.
    std::shared_ptr<const Tree> m_tree;
};

/// Deals rows, in order of start, each to the first lane where it overlaps nothing. Nested slices so land at their
/// depth.
std::vector<Lane> packLanes(std::span<const Ns> start, std::span<const Ns> duration, const std::vector<Row> &rows);

} // namespace warptally
