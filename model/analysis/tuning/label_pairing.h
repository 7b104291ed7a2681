#pragma once

#include "model/analysis/analysis.h"

namespace warptally {

/// Gives labels of two runs that mean the same thing the same key: kernels that two profilers spell differently,
/// Triton kernels that Inductor numbered anew, and positions in graphs whose ids or positions moved.
class LabelPairing
{
public:
    /// 0 for the base, 1 for the new run.
    using Side = std::size_t;

    LabelPairing(const ActivityTable &base, const ActivityTable &changed);

    [[nodiscard]] std::string getKey(Side side, Dimension dimension, const std::string &label) const;

private:
    void pairTritonKernels(const std::array<const ActivityTable *, 2> &sides);
    void pairGraphs(const std::array<const ActivityTable *, 2> &sides);
    [[nodiscard]] std::string renumber(Side side, const std::string &text) const;

    std::array<absl::flat_hash_map<std::string, std::string>, 2> m_tritonKeys;
    std::array<absl::flat_hash_map<std::string, std::string>, 2> m_positionKeys;
};

} // namespace warptally
