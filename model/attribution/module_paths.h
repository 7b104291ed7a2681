#pragma once

#include "model/trace/rank.h"

namespace warptally {

/// An argument by which a cut trace, which lacks the module's siblings, keeps its name.
inline constexpr std::string_view modulePathArgument = "module place";

/// Names modules by their position in their parent. PyTorch numbers instances per class, so `Linear_17` differs from
/// layer to layer and from run to run; `Attention/Linear#2` does not.
class ModulePathResolver
{
public:
    explicit ModulePathResolver(const Rank &rank);

    [[nodiscard]] std::string getName(SliceRef module) const;

    struct Component {
        /// The class, numbered among its siblings unless it is a layer.
        std::string name;
        /// From 0, if it is one of a stack of layers.
        std::optional<std::size_t> layer;
    };
    /// The module's own component; before it, those of its usual ancestors if it ran without them. Empty for a module
    /// that is named by its attribute path.
    [[nodiscard]] std::vector<Component> getComponents(SliceRef module) const;

private:
    /// A parent instance, and an instance that it calls.
    using Edge = std::pair<TypeId, TypeId>;
    struct Siblings {
        std::size_t maximum = 0;
        bool haveChildren = false;
    };
    static constexpr auto noParent = static_cast<TypeId>(~0U);

    void walk(TrackId id);
    void numberChildren();
    [[nodiscard]] std::string_view getClass(TypeId instance) const;
    [[nodiscard]] Component getComponent(Edge edge) const;
    [[nodiscard]] std::string resolvePath(Edge edge, int depth) const;

    const Rank &m_rank;
    absl::flat_hash_map<TrackId, std::vector<TypeId>> m_parentOfRow;
    /// In the order of the parent's fullest call, then of its others.
    absl::flat_hash_map<TypeId, std::vector<TypeId>> m_children;
    absl::flat_hash_map<TypeId, TypeId> m_firstParent;
    absl::flat_hash_map<Edge, std::size_t> m_numbers;
    absl::flat_hash_map<std::pair<std::string_view, std::string_view>, Siblings> m_siblings;
    absl::flat_hash_map<std::string_view, std::size_t> m_instanceCounts;
};

/// `Linear_17` of the slice `nn.Module: Linear_17`.
std::string_view getModuleName(const SliceType &type);

} // namespace warptally
