#include "model/analysis/host_windows.h"

namespace warptally {

HostWindows::HostWindows(const Analysis &analysis, const WindowSet &windows, RankId rank)
    : m_isEverything(windows.spec.name == measuredSet && !analysis.recipe.findWindows(measuredSet)),
      m_spans(mergeSpans(windows.spec.marker ? windows.ranks[rank].hostSpans : windows.ranks[rank].spans))
{
}

} // namespace warptally
