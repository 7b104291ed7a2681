#include "model/attribution/scope_paths.h"

#include "model/attribution/scope_names.h"
#include "model/base/text.h"
#include "model/trace/names.h"

#include <ranges>

namespace warptally {
namespace {

/// `index` may be unknown also for a layer.
void appendComponent(ScopePath &scope, std::string_view name, Labeller &labeller, bool isLayer = false,
                     std::optional<std::int64_t> index = {})
{
    const bool isRepeated = isLayer && scope.layer == LabelId{};
    scope.layer = isRepeated && index ? labeller.label(std::to_string(*index)) : scope.layer;
    scope.path = labeller.appendPath(scope.path, {labeller.label(name), isRepeated});
}

/// The 7 of `layer 7`, `block_7` or `decoder/layers/7`.
std::optional<std::int64_t> findLayerNumber(const std::string &rangeName)
{
    static const Pattern layerRange(R"((?i)(layers?|blocks?)[_ /\[#=-]?(?<index>\d{1,9})\]?$)");
    const auto groups = layerRange.capture(rangeName);
    return groups ? parseInteger(groups->front()) : std::nullopt;
}

} // namespace

ScopePath enterAttributePath(ScopePath outer, std::string_view attributePath, Labeller &labeller)
{
    const std::string outerPath = labeller.text(std::exchange(outer.attributePath, labeller.label(attributePath)));
    if (outerPath == attributePath)
        return outer;
    if (!outerPath.empty() && attributePath.starts_with(outerPath + '.')) {
        // An `nn.Sequential` of layers has a scope of its own, but each index still needs the container's name.
        const std::string_view rest = attributePath.substr(outerPath.size() + 1);
        const bool entersLayer = outer.layer == LabelId{} && parseInteger(rest.substr(0, rest.find('.')));
        attributePath.remove_prefix(entersLayer ? outerPath.rfind('.') + 1 : outerPath.size() + 1);
    }

    const auto attributes = attributePath | std::views::split('.') | std::ranges::to<std::vector<std::string>>();
    for (std::size_t index = 0; index < attributes.size(); ++index) {
        const std::string next = index + 1 < attributes.size() ? attributes[index + 1] : "";
        const bool isIndexed = next == "*" || parseInteger(next);
        appendComponent(outer, isIndexed ? attributes[index] + ".*" : attributes[index], labeller, isIndexed,
                        parseInteger(next));
        index += isIndexed ? 1 : 0;
    }
    return outer;
}

ScopePath enterRange(ScopePath outer, const std::string &name, Labeller &labeller)
{
    if (isFrameworkRange(name) || (isPassRange(name) && !getRangePhase(name).empty()))
        return outer;
    if (const auto hook = parseFsdpHook(name)) {
        ScopePath scope = outer.outsideHooks ? ScopePath{*outer.outsideHooks} : outer;
        if (scope.layer == LabelId{}) {
            scope.outsideHooks = scope.path;
            scope = enterAttributePath(scope, hook->attributePath, labeller);
        }
        appendComponent(scope, hook->name, labeller);
        return scope;
    }
    const std::string_view attributePath = findAttributePath(name);
    if (!attributePath.empty() &&
        (attributePath != name || findLayerPrefixLength(attributePath) != 0 ||
         (outer.attributePath != LabelId{} && attributePath.starts_with(labeller.text(outer.attributePath) + '.'))))
        return enterAttributePath(outer, attributePath, labeller);

    const auto layer = findLayerNumber(name);
    std::string title = labeller.text(labeller.getRangeTitle(name));
    if (const std::size_t last = title.find_last_not_of("0123456789"); layer && last + 1 < title.size())
        title.replace(last + 1, std::string::npos, "*");
    appendComponent(outer, title, labeller, layer.has_value(), layer);
    outer.attributePath = labeller.label(attributePath);
    return outer;
}

ScopePath enterModule(ScopePath outer, std::string_view name, std::optional<std::size_t> layer, Labeller &labeller)
{
    if (!isWrapperModule(name.substr(0, name.find('#'))))
        appendComponent(outer, labeller.fold(std::string(name)), labeller, layer.has_value(), layer);
    return outer;
}

} // namespace warptally
