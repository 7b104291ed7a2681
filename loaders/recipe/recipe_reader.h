#pragma once

#include "model/base/errors.h"
#include "model/base/paths.h"
#include "model/config/recipe.h"

#include <span>

namespace warptally {

inline constexpr int recipeVersion = 1;

/// Paths in `text` are relative to `path`'s directory. Every fault is a UsageError that names its line.
Recipe parseRecipe(std::string_view text, const std::filesystem::path &path);

/// Throws UsageError if the file cannot be read.
std::string readRecipeText(const std::filesystem::path &path);

/// Whether a path that the user gave is a recipe rather than a trace.
bool isRecipe(const std::filesystem::path &path);

/// The files and directories that absolute paths with wildcards stand for. One that matches nothing stays as it is.
Paths expandPatterns(const Paths &patterns);

/// The rules of resources/families.toml.
std::span<const FamilyRule> builtInFamilies();

} // namespace warptally
