#pragma once

#include "model/reports/report.h"

namespace warptally {

/// A table for each of the recipe's pivots.
Report buildNamedPivotsReport(const Analysis &analysis);
Report buildNamedPivotsReport(const Analysis &analysis, const std::vector<std::vector<PivotRow>> &pivots);

} // namespace warptally
