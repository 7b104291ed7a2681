#include "model/attribution/evidence/ncu_profile.h"

#include "model/base/text.h"

#include <format>

namespace warptally {

std::string_view getBottleneckName(Bottleneck bottleneck)
{
    constexpr std::string_view names[] = {"compute",   "memory", "latency",
                                          "occupancy", "launch", "waiting for another rank"};
    return names[indexOf(bottleneck)];
}

std::optional<Bottleneck> getBottleneck(const NcuKernelProfile &ncuProfile)
{
    // The first two are Nsight Compute's own thresholds for "latency bound" and "near the limit".
    constexpr double busy = 0.6;
    constexpr double saturated = 0.8;
    constexpr double fewWarps = 0.3;
    const std::optional<double> memory = std::max(ncuProfile.memory, ncuProfile.dram);
    const std::optional<double> higher = std::max(ncuProfile.compute, memory);
    if (higher >= (ncuProfile.compute && memory ? busy : saturated))
        return ncuProfile.compute >= memory ? Bottleneck::Compute : Bottleneck::Memory;
    if (!ncuProfile.compute || !memory)
        return std::nullopt;
    return ncuProfile.occupancy && *ncuProfile.occupancy < fewWarps ? Bottleneck::Occupancy : Bottleneck::Latency;
}

std::vector<std::pair<std::string, std::string>> describeNcuProfile(const NcuKernelProfile &ncuProfile)
{
    std::vector<std::pair<std::string, std::string>> lines;
    const auto addShare = [&](const char *name, std::optional<double> share) {
        if (share)
            lines.emplace_back(name, formatPercent(*share));
    };
    addShare("compute throughput", ncuProfile.compute);
    addShare("memory throughput", ncuProfile.memory);
    addShare("DRAM throughput", ncuProfile.dram);
    addShare("achieved occupancy", ncuProfile.occupancy);
    addShare("theoretical occupancy", ncuProfile.theoreticalOccupancy);
    if (ncuProfile.waves)
        lines.emplace_back("waves", std::format("{:g}", *ncuProfile.waves));
    if (ncuProfile.registers)
        lines.emplace_back("registers a thread", std::format("{:g}", *ncuProfile.registers));
    if (ncuProfile.duration)
        lines.emplace_back("duration alone", formatShortTime(*ncuProfile.duration));
    return lines;
}

} // namespace warptally
