#include "model/attribution/ncu_match.h"

#include "model/base/demangle.h"
#include "model/base/pattern.h"

namespace warptally {
namespace {

/// Nsight Compute drops outer namespaces, but those that it keeps must agree.
bool shareNamespaces(std::string_view a, std::string_view b)
{
    static const Pattern noise("^(std::)?enable_if<.*?>::type |(\\w+::)*<?unnamed>::");
    const std::string one = "::" + getFunctionName(noise.replaceAll(demangle(a), ""));
    const std::string other = "::" + getFunctionName(noise.replaceAll(demangle(b), ""));
    return one.ends_with(other) || other.ends_with(one);
}

std::vector<std::vector<std::int64_t>> parseTensors(std::string_view shape)
{
    std::vector<std::vector<std::int64_t>> tensors;
    for (const std::string_view part : splitList(shape)) {
        if (part.find('[', 1) != std::string_view::npos)
            std::ranges::transform(splitList(part), std::back_inserter(tensors), parseSizes);
        else if (auto sizes = parseSizes(part); !sizes.empty())
            tensors.push_back(std::move(sizes));
    }
    return tensors;
}

bool isExact(const NcuKernelProfile &ncuProfile, const NcuProfileIndex::Run &run)
{
    const auto &[config, shape, duration, computeCapability] = run;
    if (!areGpusCompatible(ncuProfile.computeCapability, computeCapability))
        return false;
    const bool bothKnown = ncuProfile.config.isKnown() && config.isKnown();
    if (ncuProfile.shape.empty())
        return bothKnown && ncuProfile.config == config &&
               areDurationsCompatible(ncuProfile.duration.value_or(duration), duration);
    const auto tensors = parseTensors(shape);
    const auto isSymbolic = [](const auto &sizes) { return std::ranges::count(sizes, Operand::symbolic) > 0; };
    return !shape.empty() && tensors == parseTensors(ncuProfile.shape) && std::ranges::none_of(tensors, isSymbolic) &&
           (!bothKnown || ncuProfile.config == config);
}

} // namespace

NcuProfileIndex::NcuProfileIndex(const Evidence &evidence)
{
    absl::flat_hash_map<std::string_view, std::string> names;
    for (const auto &file : evidence.ncu) {
        for (const NcuKernelProfile &ncuProfile : *file.content)
            m_ncuProfiles[getOrCompute(names, ncuProfile.kernel, [&] { return getComparableName(ncuProfile.kernel); })]
                .push_back(&ncuProfile);
    }
    for (auto &[name, ncuProfiles] : m_ncuProfiles)
        std::ranges::stable_sort(ncuProfiles, {}, &NcuKernelProfile::duration);
}

NcuProfileIndex::Match NcuProfileIndex::find(std::string_view kernel, const Run &run) const
{
    const auto found = m_ncuProfiles.find(getComparableName(kernel));
    if (found == m_ncuProfiles.end())
        return {};
    absl::flat_hash_map<std::string_view, bool> isSame;
    std::vector<std::pair<int, const NcuKernelProfile *>> ranked;
    for (const NcuKernelProfile *ncuProfile : found->second) {
        if (getOrCompute(isSame, ncuProfile->kernel, [&] { return shareNamespaces(ncuProfile->kernel, kernel); }))
            ranked.emplace_back(4 * int(isExact(*ncuProfile, run)) + 2 * int(getBottleneck(*ncuProfile).has_value()) +
                                    int(ncuProfile->occupancy.has_value()),
                                ncuProfile);
    }
    if (ranked.empty())
        return {};
    const int best = std::ranges::max(ranked, {}, &std::pair<int, const NcuKernelProfile *>::first).first;
    std::erase_if(ranked, [best](const auto &entry) { return entry.first < best; });
    return {ranked[ranked.size() / 2].second, best >= 4};
}

} // namespace warptally
