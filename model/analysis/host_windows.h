#pragma once

#include "model/analysis/analysis.h"

namespace warptally {

/// Tells whether something that starts on the host belongs to a window set.
class HostWindows
{
public:
    HostWindows(const Analysis &analysis, const WindowSet &windows, RankId rank);

    [[nodiscard]] bool contains(Ns time) const { return m_isEverything || findSpan(m_spans, time); }
    /// Unless the recipe defines it, `measured` also holds what starts after the last activity.
    [[nodiscard]] bool isEverything() const { return m_isEverything; }

private:
    bool m_isEverything;
    std::vector<TimeRange> m_spans;
};

} // namespace warptally
