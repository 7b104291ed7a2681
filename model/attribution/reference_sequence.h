#pragma once

#include "model/attribution/candidates.h"
#include "model/attribution/evidence/kernel_identity.h"

namespace warptally {

/// A kernel's `getComparableName`. `None` stands for a launch that does not say what it launches.
enum class KernelName : std::uint32_t { None };

/// A kernel as two traces can compare it.
struct KernelSignature {
    KernelName name = KernelName::None;
    LaunchConfig config;

    /// A trace that states no configuration contradicts none.
    [[nodiscard]] bool fits(const KernelSignature &other) const
    {
        return name == other.name && (config == other.config || !config.isKnown() || !other.config.isKnown());
    }
};

/// Any thread may use it.
class KernelNames
{
public:
    KernelName of(std::string_view kernel);

private:
    std::mutex m_mutex;
    absl::flat_hash_map<std::string, KernelName> m_known;
    StringPool<KernelName> m_comparable;
};

/// The signatures of one rank's kernels, and of launches that name theirs.
class Signatures
{
public:
    Signatures(const Rank &rank, KernelNames &names) : m_rank(rank), m_names(names) {}

    KernelSignature of(SliceRef slice);

private:
    const Rank &m_rank;
    KernelNames &m_names;
    absl::flat_hash_map<std::uint64_t, KernelSignature> m_known;
};

/// Kernels that were launched one by one, each with its context, in the order of their launches.
struct ReferenceLaunchSequence {
    struct Kernel {
        KernelSignature signature;
        AttributionCandidate attribution;
        /// Nothing for a launch that was only captured.
        std::optional<Ns> duration;
    };

    std::vector<Kernel> kernels;
    /// Empty for the trace itself.
    std::filesystem::path file;
    /// When the last was launched.
    Ns end = 0;
    int computeCapability = 0;
};

/// One for each graph that the rank captured.
std::vector<ReferenceLaunchSequence> findCaptureReferences(const Rank &rank, KernelNames &names, Labeller &labeller);

/// All that the rank ran outside graphs.
ReferenceLaunchSequence makeEagerReference(const Rank &rank, KernelNames &names, Labeller &labeller);

} // namespace warptally
