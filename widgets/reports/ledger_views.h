#pragma once

#include "widgets/reports/view_list.h"

namespace warptally {

/// Adds the views that say where the time went, beside the treemap: stages, the recipe's pivots and the census.
void addLedgerViews(ViewList &views, Document &document);

} // namespace warptally
