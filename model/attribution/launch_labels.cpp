#include "model/attribution/launch_labels.h"

#include "model/attribution/evidence/operands.h"
#include "model/attribution/fsdp_layers.h"
#include "model/attribution/module_paths.h"
#include "model/attribution/python_stacks.h"
#include "model/attribution/scope_names.h"
#include "model/attribution/scope_paths.h"
#include "model/base/text.h"
#include "model/trace/contexts.h"
#include "model/trace/names.h"

namespace warptally {
namespace {

/// What a module or range contributes, together with all those around it.
struct Scope {
    LabelId module{};
    LabelId range{};
    /// Its name in a unit.
    LabelId title{};
    /// The first role rule that matches.
    std::size_t role = 0;
    std::vector<LabelId> fields;
    ScopePath path;
    /// Its own name is that of a pass or a wrapper.
    bool isGeneric = false;
    /// It is generic, and adds no component to the path.
    bool isTrivial = false;
    /// Its own name says only that the pass is forward.
    bool isForwardPass = false;
    /// The innermost named scope that is not generic.
    ContextId partScope = ContextId::None;
};

class LaunchLabeller
{
public:
    LaunchLabeller(const Rank &rank, Labeller &labeller)
        : m_rank(rank), m_labeller(labeller), m_modulePaths(rank), m_named(findInnermostNamedScopes(rank)),
          m_scopeIndex(rank.contexts.size()), m_opNames(rank.types.size()), m_context(labeller.label("context")),
          m_inherited(labeller.label("borrowed")),
          m_none{labeller.label("no context"), labeller.label("none"), {}, true}
    {
        for (const RoleRule &rule : labeller.rules().roles)
            m_roleNames.push_back(labeller.label(rule.name));
        const auto rest = std::ranges::find_if(labeller.rules().roles,
                                               [](const RoleRule &rule) { return !rule.range && rule.ranks.empty(); });
        m_roleNames.push_back(labeller.label(rest == labeller.rules().roles.end() ? defaultRole : rest->name));

        const std::size_t fieldCount = labeller.activityTable().dimensions.size() - indexOf(Dimension::FirstField);
        m_scopes.push_back({.role = findRole(std::nullopt), .fields = std::vector<LabelId>(fieldCount)});
        for (const ContextId id : rank.contexts.ids()) {
            const Context &context = rank.contexts[id];
            if (id != ContextId::None && rank.tracks[context.slice.track].kind != SliceKind::Operator) {
                m_scopeIndex[id] = static_cast<Row>(m_scopes.size());
                m_scopes.push_back(nest(id));
            }
        }
    }

    LaunchLabels run(RankLabelColumns &activityTable)
    {
        for (const Dimension dimension : activityTable.columns.ids()) {
            if (getDescriptor(dimension).storage == DimensionStorage::Launch)
                activityTable.columns[dimension].reserve(m_rank.launches.size());
        }
        LaunchLabels labels;
        labels.reserve(m_rank.launches.size());
        for (const LaunchId id : m_rank.launches.ids()) {
            const Launch &launch = m_rank.launches[id];
            const Scope &direct = getScope(launch.scope);
            const Scope &inherited = getScope(launch.inheritedScope);
            activityTable.columns[Dimension::Role].push_back(m_roleNames[std::min(direct.role, inherited.role)]);
            activityTable.columns[Dimension::Op].push_back(getOpName(launch.op));
            activityTable.columns[Dimension::Module].push_back(coalesce(direct.module, inherited.module));
            activityTable.columns[Dimension::Range].push_back(coalesce(direct.range, inherited.range));
            activityTable.columns[Dimension::Shape].push_back(getShape(launch.op));
            for (std::size_t index = 0; index < direct.fields.size(); ++index) {
                activityTable.columns[static_cast<Dimension>(indexOf(Dimension::FirstField) + index)].push_back(
                    coalesce(direct.fields[index], inherited.fields[index]));
            }
            labels.add(getLaunchLabel(launch, id));
        }
        return labels;
    }

    AttributionCandidate describe(const Launch &launch)
    {
        const bool isNamed = launch.op != ContextId::None || m_named[launch.scope] != ContextId::None ||
                             m_named[launch.inheritedScope] != ContextId::None;
        const LaunchLabel label = getLaunchLabel(launch, m_rank.getLaunch(launch.call));
        AttributionCandidate attribution{
            isNamed ? label.unitAttribution : UnitAttribution(),
            {getOpName(launch.op), coalesce(getScope(launch.scope).module, getScope(launch.inheritedScope).module),
             getShape(launch.op)},
            label.location};
        if (attribution.overrides.shape != LabelId{}) {
            attribution.overrides.rank = &m_rank;
            attribution.overrides.call = launch.op;
        }
        return attribution;
    }

private:
    [[nodiscard]] const Scope &getScope(ContextId id) const { return m_scopes[m_scopeIndex[id]]; }

    /// The first role that a launch under a range of this name, or under none, has.
    [[nodiscard]] std::size_t findRole(std::optional<std::string_view> range) const
    {
        const std::vector<RoleRule> &rules = m_labeller.rules().roles;
        const auto applies = [&](const RoleRule &rule) {
            if (!rule.ranks.empty() && !std::ranges::contains(rule.ranks, m_rank.number))
                return false;
            return rule.range ? range && rule.range->matches(*range) : !rule.ranks.empty();
        };
        return std::ranges::find_if(rules, applies) - rules.begin();
    }

    /// What one slice's name alone contributes.
    Scope readName(const SliceType &type)
    {
        const bool isModule = type.kind == SliceKind::Module;
        const std::string_view name = isModule ? getModuleName(type) : type.name;
        Scope scope{.role = findRole(name), .fields = m_scopes.front().fields};
        (isModule ? scope.module : scope.range) = m_labeller.label(name);
        if (!isModule)
            scope.title = m_labeller.getRangeTitle(type.name);
        scope.isGeneric = isModule ? isWrapperModule(name.substr(0, name.rfind('_'))) : isPassRange(name);
        scope.isTrivial = scope.isGeneric && (isModule || !getRangePhase(name).empty());
        scope.isForwardPass = !isModule && scope.isGeneric && getRangePhase(name) == "forward";
        for (const FieldRule &rule : m_labeller.rules().fields) {
            const auto values = rule.pattern.capture(name);
            const auto names = values ? rule.pattern.groupNames() : std::vector<std::string>();
            for (std::size_t index = 0; index < names.size(); ++index) {
                LabelId &field = scope.fields[indexOf(m_labeller.activityTable().dimension(names[index])) -
                                              indexOf(Dimension::FirstField)];
                // Digits are a number, so "07" and "7" are one value.
                const auto number = parseInteger((*values)[index]);
                if (field == LabelId{})
                    field = m_labeller.label(number ? std::to_string(*number) : (*values)[index]);
            }
        }
        return scope;
    }

    ScopePath enterScope(ScopePath outer, const Context &context)
    {
        const SliceType &type = m_rank.type(context.slice);
        if (type.kind != SliceKind::Module)
            return type.category == libraryRangeCategory ? outer : enterRange(outer, type.name, m_labeller);
        const auto components = m_modulePaths.getComponents(context.slice);
        if (components.empty())
            return enterAttributePath(outer, getModuleName(type), m_labeller);
        for (const auto &[name, layer] : components)
            outer = enterModule(outer, name, layer, m_labeller);
        return outer;
    }

    Scope nest(ContextId id)
    {
        const Context &context = m_rank.contexts[id];
        const SliceType &type = m_rank.type(context.slice);
        Scope scope = getOrCompute(m_names, m_rank.typeId(context.slice), [&] { return readName(type); });
        const Scope &outer = getScope(context.parent);
        const auto inherit = [](LabelId &label, LabelId outerLabel) {
            label = label == LabelId{} ? outerLabel : label;
        };
        inherit(scope.module, outer.module);
        inherit(scope.range, outer.range);
        for (std::size_t index = 0; index < scope.fields.size(); ++index)
            inherit(scope.fields[index], outer.fields[index]);
        scope.role = std::min(scope.role, outer.role);
        scope.partScope = m_named[id] == id && !scope.isGeneric ? id : outer.partScope;
        scope.path = getOrCompute(m_scopePaths, {outer.path, m_rank.typeId(context.slice)},
                                  [&] { return enterScope(outer.path, context); });
        if (type.kind == SliceKind::Module) {
            const std::string path = m_modulePaths.getName(context.slice);
            scope.title = getOrCompute(m_pathTitles, path, [&] { return m_labeller.label(m_labeller.fold(path)); });
        }
        return scope;
    }

    LabelId getOpName(ContextId op)
    {
        if (op == ContextId::None)
            return {};
        const TypeId type = m_rank.typeId(m_rank.contexts[op].slice);
        if (m_opNames[type] == LabelId{})
            m_opNames[type] = m_labeller.label(m_rank.types[type].name);
        return m_opNames[type];
    }

    LabelId getShape(ContextId op)
    {
        if (op == ContextId::None)
            return {};
        const SliceRef slice = m_rank.contexts[op].slice;
        return getOrCompute(m_shapes, m_rank.tracks[slice.track].argumentTemplate[slice.row],
                            [&] { return m_labeller.label(formatShape(m_rank, slice)); });
    }

    LabelId getSource(LaunchId launch)
    {
        const ContextId frame = m_stacks.innermost.empty() ? ContextId::None : m_stacks.innermost[launch];
        if (frame == ContextId::None)
            return {};
        const TypeId type = m_rank.typeId(m_stacks.frames[frame].slice);
        return getOrCompute(m_sources, type, [&] { return m_labeller.label(getFrameSource(m_rank.types[type].name)); });
    }

    /// `id` is `None` for a launch that was only captured into a graph.
    LaunchLabel getLaunchLabel(const Launch &launch, LaunchId id)
    {
        const ContextId scopeId = m_named[launch.scope] != ContextId::None ? launch.scope : launch.inheritedScope;
        const Scope &scope = getScope(scopeId);
        LaunchLabel label{.unitAttribution = getUnitAttribution(launch, m_phases[id]),
                          .location = {scope.path.path, scope.path.layer, getSource(id), m_phases[id]},
                          .partScope = scope.partScope,
                          .partTitle = getScope(scope.partScope).title};
        label.hasTrivialTitle = m_named[scopeId] == ContextId::None || getScope(m_named[scopeId]).isTrivial;
        if (id == LaunchId::None || scope.path.layer != LabelId{} || scope.path.outsideHooks)
            return label;
        if (const LabelId layerPath = m_fsdpLayers.find(m_rank.span(launch.call).start); layerPath != LabelId{}) {
            const ScopePath layer = getOrCompute(m_fsdpPaths, {scope.path, layerPath}, [&] {
                return enterAttributePath(scope.path, m_labeller.text(layerPath), m_labeller);
            });
            label.isBetweenFsdpHooks = true;
            // A range inside the layer would otherwise become its parent.
            label.location.path = scope.partScope == ContextId::None ? layer.path : label.location.path;
            label.location.layer = layer.layer;
        }
        return label;
    }

    UnitAttribution getUnitAttribution(const Launch &launch, Phase phase)
    {
        ContextId op = launch.op;
        while (op != ContextId::None && isBookkeepingOp(m_rank.type(m_rank.contexts[op].slice).name))
            op = m_rank.contexts[op].parent;

        if (const ContextId named = m_named[launch.scope]; named != ContextId::None) {
            const bool isFromStack = m_rank.type(m_rank.contexts[named].slice).category == pythonStackCategory;
            return makeAttribution(named, op, isFromStack ? m_pythonStack : m_context);
        }
        // A range such as `DistributedDataParallel.forward` would misname backward work.
        ContextId inherited = m_named[launch.inheritedScope];
        while (phase == Phase::Backward && getScope(inherited).isForwardPass)
            inherited = m_named[m_rank.contexts[inherited].parent];
        if (inherited != ContextId::None)
            return makeAttribution(inherited, op, m_inherited);
        if (op != ContextId::None)
            return makeAttribution(ContextId::None, op, m_context);
        if (launch.scope != ContextId::None)
            return makeAttribution(launch.scope, op, m_context);
        if (launch.op != ContextId::None)
            return makeAttribution(ContextId::None, launch.op, m_context);
        return launch.inheritedScope != ContextId::None ? makeAttribution(launch.inheritedScope, op, m_inherited)
                                                        : m_none;
    }

    UnitAttribution makeAttribution(ContextId scope, ContextId op, LabelId method)
    {
        const std::pair key(getScope(scope).title, getOpName(op));
        return {getOrCompute(m_units, key, [&] { return m_labeller.unit(key.first, key.second); }), method, key.second,
                scope == ContextId::None || getScope(scope).partScope != scope};
    }

    const Rank &m_rank;
    Labeller &m_labeller;
    IdVector<LaunchId, Phase> m_phases = findLaunchPhases(m_rank);
    PythonStacks m_stacks = findPythonStacks(m_rank);
    FsdpLayers m_fsdpLayers{m_rank, m_labeller};
    ModulePathResolver m_modulePaths;
    IdVector<ContextId, ContextId> m_named;
    IdVector<ContextId, Row> m_scopeIndex;
    /// The first stands for no scope at all.
    std::vector<Scope> m_scopes;
    std::vector<LabelId> m_roleNames;
    IdVector<TypeId, LabelId> m_opNames;
    absl::flat_hash_map<TypeId, Scope> m_names;
    absl::flat_hash_map<TypeId, LabelId> m_sources;
    absl::flat_hash_map<std::pair<ScopePath, TypeId>, ScopePath> m_scopePaths;
    absl::flat_hash_map<std::pair<ScopePath, LabelId>, ScopePath> m_fsdpPaths;
    absl::flat_hash_map<std::string, LabelId> m_pathTitles;
    absl::flat_hash_map<ArgumentTemplateId, LabelId> m_shapes;
    absl::flat_hash_map<std::pair<LabelId, LabelId>, LabelId> m_units;
    LabelId m_pythonStack = m_labeller.label(pythonStackCategory);
    LabelId m_context;
    LabelId m_inherited;
    UnitAttribution m_none;
};

} // namespace

LaunchLabels labelLaunches(const Rank &rank, Labeller &labeller, RankLabelColumns &activityTable)
{
    return LaunchLabeller(rank, labeller).run(activityTable);
}

DescribeLaunch describeLaunches(const Rank &rank, Labeller &labeller)
{
    return [shared = std::make_shared<LaunchLabeller>(rank, labeller)](const Launch &launch) {
        return shared->describe(launch);
    };
}

} // namespace warptally
