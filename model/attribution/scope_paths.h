#pragma once

#include "model/attribution/labeller.h"

namespace warptally {

/// Where a module or range lies in the model's hierarchy.
struct ScopePath {
    PathId path = PathId::Root;
    /// The index of the outermost repeated layer that the scope's names state.
    LabelId layer{};
    /// The last attribute path, which those of inner scopes extend.
    LabelId attributePath{};
    /// `path` outside FSDP's hooks, each of which states a whole attribute path.
    std::optional<PathId> outsideHooks;

    bool operator==(const ScopePath &) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const ScopePath &scope)
    {
        return Hash::combine(std::move(hash), scope.path, scope.layer, scope.attributePath);
    }
};

/// A component for each attribute. An index joins the attribute before it: `layers.*`, `mlp`, `up`.
ScopePath enterAttributePath(ScopePath outer, std::string_view attributePath, Labeller &labeller);

/// Ranges of frameworks, and those that only state a direction, add no component, so that forward and backward work
/// meet in one node.
ScopePath enterRange(ScopePath outer, const std::string &name, Labeller &labeller);

/// `layer` is the module's index, if it is one of a stack.
ScopePath enterModule(ScopePath outer, std::string_view name, std::optional<std::size_t> layer, Labeller &labeller);

} // namespace warptally
