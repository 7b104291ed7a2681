#pragma once

#include <optional>
#include <string>
#include <string_view>

// What the name of a module or range says of its position in the model.

namespace warptally {

/// A range that is named for a whole pass or step, such as `forward` or `train_step`, and for no part of the model.
bool isPassRange(std::string_view name);

/// `forward`, `backward` or `optimizer`, where a range's name states it; else empty.
std::string_view getRangePhase(std::string_view name);

/// A module class that only wraps the user's, such as `OptimizedModule`.
bool isWrapperModule(std::string_view className);

/// The attribute path, such as `model.layers.3.mlp`, that a range is named for; else empty. Reads a bare path, and the
/// dictionary that NVIDIA's NVTX hooks write.
std::string_view findAttributePath(std::string_view rangeName);

/// `FSDP::pre_forward (layers.3)`
struct FsdpHook {
    std::string name;
    /// Without the attributes of wrappers.
    std::string attributePath;
};
std::optional<FsdpHook> parseFsdpHook(std::string_view rangeName);

/// The length of the prefix of `attributePath` that ends with its first index, as `layers.3` does; else 0.
std::size_t findLayerPrefixLength(std::string_view attributePath);

/// `layers.3.mlp` as `layers.*.mlp`.
std::string foldLayerIndex(std::string attributePath);

} // namespace warptally
