#pragma once

#include "model/attribution/evidence/evidence.h"

namespace warptally {

/// Finds the Nsight Compute profile for a kernel. Any thread may use it.
class NcuProfileIndex
{
public:
    struct Match {
        /// Null if no profile is of this kernel.
        const NcuKernelProfile *ncuProfile = nullptr;
        /// It is of the same shape, or where the profile has none, of the same launch configuration.
        bool isExact = false;
    };

    explicit NcuProfileIndex(const Evidence &evidence);

    /// What the trace says of one run of a kernel.
    struct Run {
        LaunchConfig config;
        std::string_view shape;
        Ns duration = 0;
        int computeCapability = 0;
    };

    [[nodiscard]] bool isEmpty() const { return m_ncuProfiles.empty(); }
    /// Of several profiles that fit equally, the one of median duration.
    [[nodiscard]] Match find(std::string_view kernel, const Run &run) const;

private:
    absl::flat_hash_map<std::string, std::vector<const NcuKernelProfile *>> m_ncuProfiles;
};

} // namespace warptally
