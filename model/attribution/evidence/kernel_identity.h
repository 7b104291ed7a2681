#pragma once

#include "model/trace/rank.h"

#include <array>
#include <filesystem>

// Telling whether two files speak of the same kernel.
namespace warptally {

/// A kernel's name with all left out that profilers spell differently: mangling, namespaces, casts and parameters.
std::string getComparableName(std::string_view kernel);

/// Whether two runs of a kernel can be of one size. A persistent kernel has the same grid at every size, so only its
/// duration tells. Clocks and caches differ between recordings, hence the wide margin.
constexpr bool areDurationsCompatible(Ns one, Ns other)
{
    return std::max(one, other) <= 3 * std::min(one, other) + 10 * microsecond;
}

/// 0 stands for a compute capability that is not known.
constexpr bool areGpusCompatible(int oneCapability, int otherCapability)
{
    return oneCapability == otherCapability || oneCapability == 0 || otherCapability == 0;
}

struct LaunchConfig {
    using Extents = std::array<std::int64_t, 3>;

    /// All zero if not recorded.
    Extents grid{};
    Extents block{};

    [[nodiscard]] bool isKnown() const { return grid != Extents{}; }
    /// "grid (132, 1, 1), block (384, 1, 1)"
    [[nodiscard]] std::string text() const;

    friend auto operator<=>(const LaunchConfig &, const LaunchConfig &) = default;

    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const LaunchConfig &config)
    {
        return Hash::combine(std::move(hash), config.grid, config.block);
    }
};

/// From two lists such as `[132, 1, 1]`.
LaunchConfig parseLaunchConfig(std::string_view grid, std::string_view block);

/// Of a kernel, or of a launch that states it.
LaunchConfig getLaunchConfig(const Rank &rank, SliceRef slice);

/// Slices with one key have one name and one launch configuration.
inline std::uint64_t getTemplateKey(const Rank &rank, SliceRef slice)
{
    return indexOf(rank.typeId(slice)) << 32 | indexOf(rank.tracks[slice.track].argumentTemplate[slice.row]);
}

} // namespace warptally
