#include "model/attribution/reference_sequence.h"

#include "model/attribution/replays.h"

#include <utility>

namespace warptally {
namespace {

class ReferenceSequenceBuilder
{
public:
    ReferenceSequenceBuilder(const Rank &rank, KernelNames &names, Labeller &labeller)
        : m_rank(rank), m_signatures(rank, names), m_describe(describeLaunches(rank, labeller)),
          m_method(labeller.label("eager_match"))
    {
    }

    /// `named` is the kernel, or else its launch.
    void add(ReferenceLaunchSequence &reference, const Launch &launch, SliceRef named)
    {
        AttributionCandidate attribution = m_describe(launch);
        attribution.unitAttribution.method = attribution.unitAttribution.unit == LabelId{} ? LabelId{} : m_method;
        ContextId &previous = m_previousOps[launch.call.track];
        attribution.overrides.startsCall = std::exchange(previous, launch.op) != launch.op;
        reference.kernels.push_back({m_signatures.of(named), attribution,
                                     named == launch.call ? std::nullopt : std::optional(m_rank.span(named).length())});
        reference.computeCapability = m_rank.computeCapability;
        reference.end = m_rank.span(launch.call).start;
    }

private:
    const Rank &m_rank;
    Signatures m_signatures;
    DescribeLaunch m_describe;
    LabelId m_method;
    absl::flat_hash_map<TrackId, ContextId> m_previousOps;
};

} // namespace

KernelName KernelNames::of(std::string_view kernel)
{
    const std::lock_guard lock(m_mutex);
    return getOrCompute(m_known, std::string(kernel), [&] { return m_comparable.intern(getComparableName(kernel)); });
}

KernelSignature Signatures::of(SliceRef slice)
{
    return getOrCompute(m_known, getTemplateKey(m_rank, slice), [&] {
        const SliceType &type = m_rank.type(slice);
        return KernelSignature{m_names.of(type.kind == SliceKind::Kernel
                                              ? type.name
                                              : formatJsonForDisplay(m_rank.argument(slice, "kernel"))),
                               getLaunchConfig(m_rank, slice)};
    });
}

std::vector<ReferenceLaunchSequence> findCaptureReferences(const Rank &rank, KernelNames &names, Labeller &labeller)
{
    if (rank.graphCaptures.empty())
        return {};
    std::vector<ReferenceLaunchSequence> references;
    ReferenceSequenceBuilder writer(rank, names, labeller);
    for (const std::vector<Launch> &capture : rank.graphCaptures) {
        ReferenceLaunchSequence &reference = references.emplace_back();
        for (const Launch &launch : capture)
            writer.add(reference, launch, launch.call);
    }
    return references;
}

ReferenceLaunchSequence makeEagerReference(const Rank &rank, KernelNames &names, Labeller &labeller)
{
    ReferenceLaunchSequence reference;
    ReferenceSequenceBuilder writer(rank, names, labeller);
    for (const Row row : listLaunchedKernels(rank))
        writer.add(reference, rank.launches[rank.activities.launch[row]], rank.activities.slice[row]);
    return reference;
}

} // namespace warptally
