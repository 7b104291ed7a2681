#include "model/attribution/labeller.h"

#include "model/attribution/scope_names.h"
#include "model/base/demangle.h"
#include "model/trace/names.h"

#include <format>

namespace warptally {
namespace {

bool matches(const FamilyRule &rule, std::string_view kernel, std::string_view function, std::string_view op)
{
    return (!rule.op || rule.op->matches(op)) && (!rule.function || rule.function->matches(function)) &&
           (!rule.kernel || rule.kernel->matches(kernel));
}

std::string_view findFamily(std::span<const FamilyRule> rules, std::string_view kernel, std::string_view op)
{
    const std::string function = getFunctionName(kernel);
    const auto rule =
        std::ranges::find_if(rules, [&](const FamilyRule &one) { return matches(one, kernel, function, op); });
    return rule == rules.end() ? otherFamily : rule->name;
}

} // namespace

bool matchesKernel(const FamilyRule &rule, std::string_view kernel, std::string_view op)
{
    return matches(rule, kernel, getFunctionName(kernel), op);
}

Labeller::Labeller(ActivityTable &activityTable, const Rules &rules, std::span<const FamilyRule> builtInFamilies)
    : m_activityTable(activityTable), m_rules(rules), m_familyRules(rules.families)
{
    std::ranges::copy(builtInFamilies, std::back_inserter(m_familyRules));
}

LabelId Labeller::label(std::string_view text)
{
    const std::lock_guard lock(m_mutex);
    return m_activityTable.labels.intern(text);
}

std::string Labeller::text(LabelId label)
{
    const std::lock_guard lock(m_mutex);
    return m_activityTable.labels[label];
}

LabelId Labeller::family(LabelId kernel, LabelId op)
{
    const std::lock_guard lock(m_mutex);
    return getOrCompute(m_families, {kernel, op}, [&] {
        return m_activityTable.labels.intern(
            findFamily(m_familyRules, m_activityTable.labels[kernel], m_activityTable.labels[op]));
    });
}

std::string Labeller::getBuiltInFamily(std::string_view kernel) const
{
    return std::string(findFamily(std::span(m_familyRules).subspan(m_rules.families.size()), kernel, {}));
}

LabelId Labeller::getBuiltInFamily(LabelId kernel, LabelId op)
{
    return m_rules.families.empty()
               ? family(kernel, op)
               : label(findFamily(std::span(m_familyRules).subspan(m_rules.families.size()), text(kernel), text(op)));
}

PathId Labeller::appendPath(PathId parent, PathComponent component)
{
    const std::lock_guard lock(m_mutex);
    return component.name == LabelId{} ? parent : m_activityTable.paths.append(parent, component);
}

std::string Labeller::fold(std::string text) const
{
    for (const RenameRule &rule : m_rules.folds)
        text = rule.pattern.replaceAll(std::move(text), rule.to);
    return text;
}

LabelId Labeller::getRangeTitle(const std::string &name)
{
    if (const auto hook = parseFsdpHook(name))
        return label(fold(std::format("{} ({})", hook->name, foldLayerIndex(hook->attributePath))));
    // NVIDIA's hooks add the module's parameters and inputs to its path.
    const std::string_view attributePath = findAttributePath(name);
    return label(normalizeNumbers(fold(attributePath.empty() ? name : std::string(attributePath))));
}

LabelId Labeller::unit(LabelId title, LabelId op)
{
    const std::string scope = text(title);
    const std::string operation = fold(text(op));
    return label(scope + (scope.empty() || operation.empty() ? "" : ": ") + operation);
}

} // namespace warptally
