#pragma once

#include "model/trace/rank.h"

namespace warptally {

/// A value that changes over time: a counter, a GPU's memory, or the state of its queue.
class Series
{
public:
    enum class Unit { None, Bytes, Time };

    explicit Series(std::string name, Unit of = Unit::None) : title(std::move(name)), unit(of) {}

    std::string title;
    Unit unit;

    /// Samples must come in order of time.
    void add(Ns time, double value);
    /// Call once, after the last sample.
    void finish();

    /// A value with its unit.
    [[nodiscard]] std::string text(double value) const;
    [[nodiscard]] double minimum() const { return m_minimum; }
    [[nodiscard]] double maximum() const { return m_maximum; }
    /// The greatest value held during `span`; nothing before the first sample.
    [[nodiscard]] std::optional<double> peak(TimeRange span) const;

private:
    std::vector<Ns> m_times;
    /// The values, then the maxima of pairs, of fours, and so on.
    std::vector<std::vector<double>> m_levels = {{}};
    double m_minimum = 0;
    double m_maximum = 0;
};

/// Its name, or else its `pid`.
std::string processName(const Rank &rank, const std::string &pid);

/// The rank's queue depth and launch delay, its GPUs' allocated memory, and its counters.
std::vector<Series> collectSeries(const Rank &rank);

} // namespace warptally
