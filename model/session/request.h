#pragma once

#include "model/analysis/analysis.h"
#include "model/session/load_trace.h"

namespace warptally {

/// What a user's paths stand for.
struct Request {
    Paths traces;
    Recipe recipe;
    /// Both empty if there is no recipe file.
    std::filesystem::path recipePath;
    std::string recipeText;
};

/// Sorts paths into traces and at most one recipe, and reads that. Traces named beside a recipe replace its own;
/// `fallback` serves where neither names any.
Request readRequest(const Paths &paths, const std::filesystem::path &recipePath = {}, const Paths &fallback = {});

} // namespace warptally
