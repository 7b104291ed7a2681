#pragma once

#include "model/analysis/ledger/ledger_totals.h"
#include "model/analysis/ledger/partial_ledger.h"
#include "model/session/request.h"
#include "model/timeline/timeline_index.h"

namespace warptally {

/// An analysis with the index that its timeline is drawn from.
struct IndexedRun {
    Analysis analysis;
    std::shared_ptr<const TimelineIndex> index;
};

/// The inputs of one run, and what is derived from them. Each result is computed when it is first asked for, and
/// `progress` cancels that. Every function throws as `loadTrace` and `analyse` do.
class Session
{
public:
    /// Reads the request's evidence, but none of its traces.
    Session(Request request, const Progress &progress);
    /// For a trace that is in no file, as during live capture.
    Session(Trace trace, Recipe recipe);

    [[nodiscard]] const Request &getRequest() const { return m_request; }

    /// Both apply only before the analysis is made. The spans of `spec` count from the trace's origin.
    void addWindows(WindowSpec spec) { m_addedWindows.push_back(std::move(spec)); }
    void setFilters(std::vector<LabelFilter> filters, std::string setName);

    const std::shared_ptr<const Trace> &getTrace(Progress &progress);
    const Analysis &getAnalysis(Progress &progress);
    IndexedRun getIndexedRun(Progress &progress);

    /// Holds only a few ranks at a time, unless there are filters, or `findMergeLimitations` shows that the ranks must
    /// be attributed together. The totals are the same either way.
    LedgerTotals getLedger(Progress &progress);

    /// The share of these ranks in the ledger of a larger run. It has the recipe's windows alone.
    [[nodiscard]] PartialLedger getPartialLedger(Progress &progress) const;

private:
    /// The recipe with the added windows, which count from `origin`.
    [[nodiscard]] Recipe getRecipe(Ns origin) const;

    Request m_request;
    std::vector<WindowSpec> m_addedWindows;
    std::vector<LabelFilter> m_filters;
    std::string m_filterSetName;
    std::shared_ptr<const Trace> m_trace;
    std::optional<Analysis> m_analysis;
};

} // namespace warptally
