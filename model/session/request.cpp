#include "model/session/request.h"

#include "loaders/recipe/recipe_reader.h"

#include <format>

namespace warptally {

Request readRequest(const Paths &paths, const std::filesystem::path &recipePath, const Paths &fallback)
{
    Request request{.recipePath = recipePath};
    for (const std::filesystem::path &path : paths) {
        if (!isRecipe(path))
            request.traces.push_back(path);
        else if (request.recipePath.empty())
            request.recipePath = path;
        else
            throw UsageError(
                std::format("{} and {} are both recipes; name one", request.recipePath.string(), path.string()));
    }
    if (!request.recipePath.empty()) {
        request.recipeText = readRecipeText(request.recipePath);
        request.recipe = parseRecipe(request.recipeText, request.recipePath);
        if (request.traces.empty())
            request.traces = request.recipe.traces.empty() ? fallback : expandPatterns(request.recipe.traces);
    }
    if (request.traces.empty()) {
        throw UsageError(request.recipePath.empty()
                             ? "name a trace, a directory of traces or a recipe"
                             : std::format("{} has no 'traces'; name them beside it", request.recipePath.string()));
    }
    return request;
}

} // namespace warptally
