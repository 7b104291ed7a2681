#pragma once

#include "model/trace/rank.h"

#include <cstdint>
#include <optional>
#include <string_view>

namespace warptally {

/// What the text of an NVTX range means. PyTorch's `emit_nvtx` writes operators and `record_function` ranges alike as
/// `NAME, seq = N, op_id = N, sizes = [...], input_op_ids = [...]`, where each suffix may be absent.
struct NvtxLabel {
    std::string_view name;
    bool isOperator = false;
    bool isBackward = false;
    /// Shared by a forward operator and its backward one.
    std::optional<std::int64_t> sequence;
    /// As JSON; empty if they were not recorded.
    std::string_view sizes;
};

/// The views point into `text`.
NvtxLabel readNvtxLabel(std::string_view text);

/// A range that `emit_nvtx` wrote, as the operator or range that it stands for. Any other type comes back unchanged.
SliceType stripNvtxSuffixes(SliceType type);

} // namespace warptally
