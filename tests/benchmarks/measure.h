#pragma once

#include "model/base/time.h"

#include <chrono>
#include <filesystem>

namespace warptally::testing {

template <typename Work>
double millisecondsFor(Work &&work)
{
    const auto began = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count();
}

inline double percentile(std::vector<double> values, double share)
{
    std::ranges::sort(values);
    return values[std::size_t(share * double(values.size() - 1))];
}

/// Prints the ledger's time against zlib's, and every other command's against the ledger's. Returns the ledger's.
double benchCommands(const std::filesystem::path &trace);

/// Prints how long the window takes to open, draw, follow a dragged time window, search and show each view.
void benchWindow(const std::filesystem::path &trace, double ledgerMilliseconds);

} // namespace warptally::testing
