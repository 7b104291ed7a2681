#include "model/attribution/fsdp_layers.h"

#include "model/attribution/scope_names.h"

#include <algorithm>

namespace warptally {
namespace {

struct LayerHook {
    LabelId layer{};
    bool beginsLayer = false;
};

std::optional<LayerHook> parseLayerHook(const SliceType &type, Labeller &labeller)
{
    const auto hook = type.kind == SliceKind::Range ? parseFsdpHook(type.name) : std::nullopt;
    if (!hook || hook->attributePath.empty() ||
        findLayerPrefixLength(hook->attributePath) != hook->attributePath.size())
        return std::nullopt;
    const bool beginsLayer = hook->name == "FSDP::pre_forward" || hook->name == "FSDP::pre_backward";
    if (!beginsLayer && !hook->name.starts_with("FSDP::post_"))
        return std::nullopt;
    return LayerHook{labeller.label(hook->attributePath), beginsLayer};
}

} // namespace

FsdpLayers::FsdpLayers(const Rank &rank, Labeller &labeller)
{
    IdVector<TypeId, std::optional<LayerHook>> hookByType;
    for (const SliceType &type : rank.types)
        hookByType.add(parseLayerHook(type, labeller));
    std::vector<std::pair<Ns, LayerHook>> hooks;
    for (const Track &track : rank.tracks) {
        for (Row row = 0; track.kind == SliceKind::Range && row < track.size(); ++row) {
            if (const std::optional<LayerHook> &hook = hookByType[track.type[row]])
                hooks.emplace_back(track.start[row], *hook);
        }
    }
    std::ranges::stable_sort(hooks, {}, &std::pair<Ns, LayerHook>::first);
    // Autograd may begin the next layer before it has reduced the gradients of this one.
    for (const auto &[time, hook] : hooks) {
        if (hook.beginsLayer || (!m_changes.empty() && m_changes.back().second == hook.layer))
            m_changes.emplace_back(time, hook.beginsLayer ? hook.layer : LabelId{});
    }
}

LabelId FsdpLayers::find(Ns time) const
{
    const auto next = std::ranges::upper_bound(m_changes, time, {}, &std::pair<Ns, LabelId>::first);
    return next == m_changes.begin() ? LabelId{} : next[-1].second;
}

} // namespace warptally
