#pragma once

#include "model/config/recipe.h"

namespace warptally {

/// The text of `recipe`, to be saved at `path`. It is `oldText`, with only the changed entries
/// rewritten, so comments and sections that the window does not edit stay as they are.
std::string formatRecipe(const Recipe &recipe, const std::filesystem::path &path, std::string_view oldText = {});

} // namespace warptally
