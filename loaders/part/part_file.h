#pragma once

#include "model/analysis/ledger/partial_ledger.h"

namespace warptally {

/// A part, and what it was made with.
struct PartFile {
    PartialLedger part;
    /// The recipe without its traces. Parts add up only if both of these are the same.
    std::string recipe;
    std::string program;
};

PartFile makePartFile(PartialLedger part, Recipe recipe, std::string program);
Recipe getRecipe(const PartFile &file);

std::string formatPart(const PartFile &file);

/// Whether the file begins as a part does.
bool looksLikePart(const std::filesystem::path &path);

/// Throws InputError, naming the file and the cause.
PartFile readPart(const std::filesystem::path &path);

} // namespace warptally
