#include "model/attribution/call_sites.h"

#include "model/attribution/site_alignment.h"
#include "model/base/demangle.h"

#include <absl/container/flat_hash_set.h>

#include <limits>

namespace warptally {
namespace {

using Matches = std::vector<SiteAligner::Match>;

/// An operator around a whole compiled graph, not around one of its calls.
bool enclosesGraph(std::string_view op)
{
    return op.contains("CompiledFunction") || op.starts_with("Torch-Compiled Region") ||
           op.starts_with("## Call CompiledFxGraph");
}

std::vector<std::string_view> listUnits(const Wrapper &wrapper)
{
    return {std::from_range, wrapper.sites | std::views::transform(&CallSite::unit)};
}

std::ptrdiff_t countProvenance(const Wrapper &wrapper)
{
    return 2 * std::ranges::count_if(wrapper.sites, [](const CallSite &site) { return !site.modulePath.empty(); }) +
           std::ranges::count_if(wrapper.sites, [](const CallSite &site) { return !site.source.empty(); });
}

class SiteFinder
{
public:
    SiteFinder(const Rank &rank, const Evidence &evidence, Labeller &labeller) : m_rank(rank), m_labeller(labeller)
    {
        absl::flat_hash_set<std::string> names;
        for (const SliceType &type : rank.types) {
            if (type.kind == SliceKind::Kernel || type.kind == SliceKind::Operator)
                names.insert(getTritonName(type.name));
        }
        for (const auto *files : {&evidence.inductor, &evidence.foundInductor}) {
            for (const auto &file : *files) {
                for (const Wrapper &wrapper : *file.content) {
                    m_aligner.add(wrapper, [&](std::string_view name) { return names.contains(std::string(name)); });
                    m_paths[&wrapper] = &file.path;
                    const Wrapper *&best = m_bestCopies[listUnits(wrapper)];
                    best = best && countProvenance(*best) >= countProvenance(wrapper) ? best : &wrapper;
                }
            }
        }
    }

    AttributionCandidates run(const std::vector<ReplayGroup> &replays)
    {
        if (m_aligner.isEmpty())
            return {};
        for (const ReplayGroup &group : replays)
            alignReplays(group);
        alignLaunches();
        return std::move(m_candidates);
    }

private:
    const ObservedLaunch &observeLaunch(Row activity)
    {
        const TypeId type = m_rank.typeId(m_rank.activities.slice[activity]);
        return getOrCompute(m_observedLaunches, type, [&] {
            const std::string kernel = demangle(m_rank.types[type].name);
            const std::string name = getTritonName(kernel);
            ObservedLaunch observed{getKernelKind(name, m_labeller.getBuiltInFamily(kernel)), m_aligner.getName(name)};
            if (const auto number = parseInductorNumber(name); number && observed.kernel == WrapperName::Foreign)
                observed.unmatchedKernelIndex =
                    std::int32_t(std::min<std::int64_t>(*number, std::numeric_limits<std::int32_t>::max()));
            return observed;
        });
    }

    CandidateId makeCandidate(SiteAligner::Match match, bool startsCall, bool bringsOp)
    {
        if (match.step == WrapperCallId::None)
            return CandidateId::None;
        const SiteAligner::WrapperCall &step = m_aligner.step(match.step);
        return getOrCompute(m_ids, std::tuple(step.site, match.knowsShape, startsCall, bringsOp), [&] {
            const CallSite &site = *step.site;
            AttributionCandidate attribution{
                {m_labeller.label(m_labeller.fold(site.unit)), m_labeller.label("inductor")}};
            const Wrapper *copy = getOrCompute(m_bestCopyByWrapper, step.wrapper,
                                               [&] { return m_bestCopies.at(listUnits(*step.wrapper)); });
            const CallSite &provenance = copy->sites[&site - step.wrapper->sites.data()];
            attribution.location.source = m_labeller.label(provenance.source);
            attribution.modulePath = provenance.modulePath;
            m_candidates.used.insert(*m_paths[copy]);
            attribution.overrides.op = bringsOp ? m_labeller.label(site.op) : LabelId{};
            if (match.knowsShape && !site.shape.empty()) {
                attribution.overrides.shape = m_labeller.label(site.shape + std::string(inferredMark));
                attribution.overrides.site = &site;
                attribution.overrides.startsCall = startsCall;
            }
            m_candidates.used.insert(*m_paths[step.wrapper]);
            return m_candidates.all.add(attribution);
        });
    }

    [[nodiscard]] bool startsCall(const Matches &matches, std::size_t index) const
    {
        return index == 0 || matches[index - 1].step != matches[index].step ||
               m_aligner.step(matches[index].step).isTriton();
    }

    /// Whether the replay's collectives follow each other on one stream, apart from the other kernels.
    bool hasCollectiveStream(const std::vector<Row> &kernels)
    {
        absl::flat_hash_set<TrackId> streams;
        for (const Row row : kernels) {
            if (observeLaunch(row).kind == KernelKind::Collective)
                streams.insert(m_rank.activities.slice[row].track);
        }
        return streams.size() == 1;
    }

    void alignReplays(const ReplayGroup &group)
    {
        std::vector<ObservedLaunch> observedLaunches;
        for (const Row row : group.kernels())
            observedLaunches.push_back(observeLaunch(row));
        Matches matches = m_aligner.alignReplay(observedLaunches);
        const auto unmatched = [](const Matches &some) {
            return std::ranges::count(some, WrapperCallId::None, &SiteAligner::Match::step);
        };
        if (group.hasSeveralStreams && unmatched(matches) > 0 && hasCollectiveStream(group.kernels())) {
            if (Matches beside = m_aligner.alignReplayBesideCollectives(observedLaunches);
                unmatched(beside) < unmatched(matches))
                matches = std::move(beside);
        }
        std::vector<CandidateId> candidates;
        candidates.reserve(matches.size());
        for (std::size_t index = 0; index < matches.size(); ++index)
            candidates.push_back(makeCandidate(matches[index], startsCall(matches, index), true));
        for (const std::vector<Row> &kernels : group.replays) {
            for (std::size_t index = 0; index < kernels.size(); ++index)
                m_candidates.set(m_rank, kernels[index], candidates[index]);
        }
    }

    /// The outermost operator around a launch that some wrapper calls, and its name. Other operators make it foreign.
    std::pair<ContextId, WrapperName> callAround(const Launch &launch)
    {
        std::pair call(ContextId::None, WrapperName::None);
        for (ContextId op = launch.op; op != ContextId::None; op = m_rank.contexts[op].parent) {
            const TypeId type = m_rank.typeId(m_rank.contexts[op].slice);
            const WrapperName name = getOrCompute(m_opNames, type, [&] {
                return enclosesGraph(m_rank.types[type].name) ? WrapperName::None
                                                              : m_aligner.getName(m_rank.types[type].name);
            });
            if (name == WrapperName::None)
                break;
            if (name != WrapperName::Foreign)
                call = {op, name};
            else if (call.first == ContextId::None)
                call.second = name;
        }
        return call;
    }

    WrapperName computeHash(ContextId op)
    {
        const SliceRef slice = m_rank.contexts[op].slice;
        return getOrCompute(m_hashes, getTemplateKey(m_rank, slice), [&] {
            return m_aligner.getName(
                std::filesystem::path(formatJsonForDisplay(m_rank.argument(slice, "kernel_file"))).stem().string());
        });
    }

    void alignLaunches()
    {
        std::map<ThreadId, std::vector<Row>> kernelsByThread;
        for (const Row row : listLaunchedKernels(m_rank))
            kernelsByThread[m_rank.tracks[m_rank.launches[m_rank.activities.launch[row]].call.track].thread].push_back(
                row);
        for (const auto &[thread, kernels] : kernelsByThread)
            alignThread(kernels);
    }

    void alignThread(const std::vector<Row> &kernels)
    {
        std::vector<ObservedLaunch> observedLaunches;
        std::vector<Row> launchIndexByKernel;
        ContextId previous = ContextId::None;
        for (const Row row : kernels) {
            const auto [op, name] = callAround(m_rank.launches[m_rank.activities.launch[row]]);
            if (op == ContextId::None || op != previous) {
                ObservedLaunch &observed = observedLaunches.emplace_back(observeLaunch(row));
                observed.op = name;
                observed.hash = op == ContextId::None ? WrapperName::None : computeHash(op);
            }
            previous = op;
            launchIndexByKernel.push_back(Row(observedLaunches.size() - 1));
        }
        const Matches matches = m_aligner.alignLaunches(observedLaunches);
        for (std::size_t index = 0; index < kernels.size(); ++index) {
            const Row seen = launchIndexByKernel[index];
            const bool isFirst = (index == 0 || launchIndexByKernel[index - 1] != seen) && startsCall(matches, seen);
            m_candidates.set(m_rank, kernels[index],
                             makeCandidate(matches[seen], isFirst, observedLaunches[seen].op == WrapperName::None));
        }
    }

    const Rank &m_rank;
    Labeller &m_labeller;
    SiteAligner m_aligner;
    AttributionCandidates m_candidates;
    absl::flat_hash_map<const Wrapper *, const std::filesystem::path *> m_paths;
    /// A wrapper may be given twice, as in a cache and in a log. These have the copy with most provenance.
    std::map<std::vector<std::string_view>, const Wrapper *> m_bestCopies;
    absl::flat_hash_map<const Wrapper *, const Wrapper *> m_bestCopyByWrapper;
    absl::flat_hash_map<TypeId, ObservedLaunch> m_observedLaunches;
    absl::flat_hash_map<TypeId, WrapperName> m_opNames;
    absl::flat_hash_map<std::uint64_t, WrapperName> m_hashes;
    absl::flat_hash_map<std::tuple<const CallSite *, bool, bool, bool>, CandidateId> m_ids;
};

} // namespace

AttributionCandidates findCallSites(const Rank &rank, const std::vector<ReplayGroup> &replays, const Evidence &evidence,
                                    Labeller &labeller)
{
    if (evidence.inductor.empty() && evidence.foundInductor.empty())
        return {};
    return SiteFinder(rank, evidence, labeller).run(replays);
}

} // namespace warptally
