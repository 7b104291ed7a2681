#include "model/attribution/module_paths.h"

#include "model/trace/names.h"

#include <absl/container/flat_hash_set.h>

#include <format>

namespace warptally {
namespace {

/// The class in a name that PyTorch's stack tracer wrote. Other names are attribute paths, and stay whole.
std::optional<std::string_view> getTracedClass(const SliceType &type)
{
    const std::string_view name = getModuleName(type);
    const std::size_t cut = name.find_last_not_of("0123456789");
    if (type.category != "python_function" || cut == std::string_view::npos || cut + 1 == name.size() ||
        name[cut] != '_')
        return std::nullopt;
    return name.substr(0, cut);
}

bool isContainer(std::string_view className)
{
    return className == "Sequential" || className == "ModuleList" || className == "ModuleDict";
}

} // namespace

std::string_view getModuleName(const SliceType &type)
{
    return std::string_view(type.name).substr(type.name.starts_with(modulePrefix) ? modulePrefix.size() : 0);
}

ModulePathResolver::ModulePathResolver(const Rank &rank) : m_rank(rank)
{
    for (const TrackId id : rank.tracks.ids()) {
        if (rank.tracks[id].kind == SliceKind::Module)
            walk(id);
    }
    numberChildren();
}

void ModulePathResolver::walk(TrackId id)
{
    struct Call {
        TypeId instance;
        Ns end;
        std::vector<TypeId> children;
        absl::flat_hash_set<TypeId> seen;
    };
    std::vector<Call> open;
    const auto close = [&] {
        Call &call = open.back();
        if (!call.children.empty()) {
            // A call that recording cut into, or that skipped a branch, must not decide the order.
            std::vector<TypeId> &known = m_children[call.instance];
            if (call.children.size() > known.size())
                std::swap(known, call.children);
            if (known != call.children) {
                const absl::flat_hash_set<TypeId> listed(known.begin(), known.end());
                std::ranges::copy_if(call.children, std::back_inserter(known),
                                     [&](TypeId child) { return !listed.contains(child); });
            }
        }
        open.pop_back();
    };

    const Track &track = m_rank.tracks[id];
    std::vector<TypeId> &parents = m_parentOfRow[id];
    for (Row row = 0; row < track.size(); ++row) {
        while (!open.empty() && open.back().end < track.span(row).end)
            close();
        const TypeId instance = track.type[row];
        parents.push_back(open.empty() ? noParent : open.back().instance);
        if (!open.empty() && open.back().seen.insert(instance).second) {
            open.back().children.push_back(instance);
            m_firstParent.try_emplace(instance, open.back().instance);
        }
        open.push_back({instance, track.span(row).end});
    }
    while (!open.empty())
        close();
}

void ModulePathResolver::numberChildren()
{
    for (const auto &[parent, children] : m_children) {
        ++m_instanceCounts[getClass(parent)];
        absl::flat_hash_map<std::string_view, std::size_t> counts;
        for (const TypeId child : children) {
            const std::size_t number = m_numbers[{parent, child}] = ++counts[getClass(child)];
            Siblings &siblings = m_siblings[{getClass(parent), getClass(child)}];
            siblings.maximum = std::max(siblings.maximum, number);
            siblings.haveChildren = siblings.haveChildren || m_children.contains(child);
        }
    }
}

std::string_view ModulePathResolver::getClass(TypeId instance) const
{
    return getTracedClass(m_rank.types[instance]).value_or(getModuleName(m_rank.types[instance]));
}

std::string ModulePathResolver::getName(SliceRef module) const
{
    if (const std::string_view pinned = m_rank.argument(module, modulePathArgument); !pinned.empty())
        return formatJsonForDisplay(pinned);
    if (!getTracedClass(m_rank.type(module)))
        return std::string(getModuleName(m_rank.type(module)));
    const TypeId instance = m_rank.typeId(module);
    TypeId parent = m_parentOfRow.at(module.track)[module.row];
    // A recomputed layer runs on the autograd thread, away from its parent.
    if (const auto usual = m_firstParent.find(instance); parent == noParent && usual != m_firstParent.end())
        parent = usual->second;
    return resolvePath({parent, instance}, 0);
}

std::vector<ModulePathResolver::Component> ModulePathResolver::getComponents(SliceRef module) const
{
    constexpr std::size_t maxAncestors = 32;
    if (!getTracedClass(m_rank.type(module)))
        return {};
    TypeId instance = m_rank.typeId(module);
    if (const TypeId parent = m_parentOfRow.at(module.track)[module.row]; parent != noParent)
        return {getComponent({parent, instance})};
    std::vector<Component> components;
    while (instance != noParent && components.size() < maxAncestors) {
        const auto usual = m_firstParent.find(instance);
        const TypeId parent = usual == m_firstParent.end() ? noParent : usual->second;
        components.insert(components.begin(), getComponent({parent, std::exchange(instance, parent)}));
    }
    return components;
}

ModulePathResolver::Component ModulePathResolver::getComponent(Edge edge) const
{
    // More leaves of one class than any layer has are layers themselves, such as compiled blocks.
    constexpr std::size_t maxNumberedLeaves = 12;
    const auto [parent, instance] = edge;
    const std::string name(getClass(instance));
    if (parent == noParent)
        return {name};
    const std::string_view parentClass = getClass(parent);
    const Siblings &siblings = m_siblings.at({parentClass, getClass(instance)});
    if (siblings.maximum == 1)
        return {name};
    const bool isPairInLayer =
        siblings.maximum == 2 && m_instanceCounts.at(parentClass) > 1 && !isContainer(parentClass);
    const bool isStackOfLayers =
        siblings.maximum > maxNumberedLeaves || (siblings.haveChildren && !isPairInLayer && !isContainer(name));
    return isStackOfLayers ? Component{name, m_numbers.at(edge) - 1}
                           : Component{std::format("{}#{}", name, m_numbers.at(edge))};
}

std::string ModulePathResolver::resolvePath(Edge edge, int depth) const
{
    constexpr int maxContainerDepth = 4;
    const TypeId parent = edge.first;
    if (parent == noParent)
        return getComponent(edge).name;

    // "Sequential" tells nothing, so it is named by its own path.
    const std::string_view parentClass = getClass(parent);
    const auto grandparent = m_firstParent.find(parent);
    const std::string owner =
        isContainer(parentClass) && grandparent != m_firstParent.end() && depth < maxContainerDepth
            ? resolvePath({grandparent->second, parent}, depth + 1)
            : std::string(parentClass);
    return std::format("{}/{}", owner, getComponent(edge).name);
}

} // namespace warptally
