#pragma once

#include "model/attribution/evidence/kernel_identity.h"

namespace warptally {

/// What Nsight Compute measured for one launch of a kernel.
struct NcuKernelProfile {
    std::filesystem::path file;
    /// The launch's `ID` in that file.
    std::string id;
    std::string kernel;
    LaunchConfig config;
    /// From the operator's NVTX range, as `formatShape` spells it; usually empty.
    std::string shape;

    /// As 10 * major + minor; 0 if the file does not say.
    int computeCapability = 0;
    std::optional<Ns> duration;
    // Shares of the peak.
    std::optional<double> compute;
    std::optional<double> memory;
    std::optional<double> dram;
    std::optional<double> occupancy;
    std::optional<double> theoreticalOccupancy;
    /// How many times the grid fills the GPU.
    std::optional<double> waves;
    std::optional<double> registers;
};

enum class Bottleneck : std::uint8_t { Compute, Memory, Latency, Occupancy, Launch, Waiting };

std::string_view getBottleneckName(Bottleneck bottleneck);

inline std::string_view getVerdictName(std::optional<Bottleneck> bottleneck)
{
    return bottleneck ? getBottleneckName(*bottleneck) : "unresolved";
}

/// Nothing if the profile lacks the figures that would tell.
std::optional<Bottleneck> getBottleneck(const NcuKernelProfile &ncuProfile);

/// The figures that it has, each with its name.
std::vector<std::pair<std::string, std::string>> describeNcuProfile(const NcuKernelProfile &ncuProfile);

} // namespace warptally
