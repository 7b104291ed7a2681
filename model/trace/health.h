#pragma once

#include "model/trace/trace.h"

namespace warptally {

struct Health {
    /// Whether every input was read to its end.
    bool complete = true;
    /// Over all ranks.
    RankHealth counts;
    /// The gravest first.
    std::vector<Diagnostic> diagnostics;
    /// The findings that are warnings, each as one line. A clean trace has none.
    std::vector<std::string> warnings;

    void add(Diagnostic diagnostic);
};

Health assessHealth(const Trace &trace);

/// The first and the last of some consecutive rank numbers.
using RankInterval = std::pair<int, int>;

/// "rank 3", "ranks 0-7, 16"
std::string formatRanks(const std::vector<RankInterval> &ranks);

/// The ranks of the stated world size that have no file.
std::vector<RankInterval> findMissingRanks(const Trace &trace);

} // namespace warptally
