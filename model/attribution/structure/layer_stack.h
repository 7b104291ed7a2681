#pragma once

#include "model/attribution/structure/kernel_sequence.h"

namespace warptally {

enum class Sublayer : std::uint8_t { None, Attention, Mlp, Moe };

/// Where in its layer a kernel ran: `SUBLAYER/NAME#ORDINAL`.
struct LayerPosition {
    /// Points to a literal or into the kernel's traits.
    std::string_view name;
    Sublayer sublayer = Sublayer::None;
    /// From 1; 0 where the name is unique in the sublayer.
    std::uint16_t ordinal = 0;
};

/// Consecutive layers of one pass.
struct LayerStack {
    struct Call {
        LayerPosition position;
        /// It is the first call of a sublayer, so its gap is split between that and the previous one.
        bool startsSublayer = false;
    };
    struct Layer {
        /// An index in the pass's calls.
        Row firstCall = 0;
        std::vector<Call> calls;
        /// Layers of different forms never share a unit.
        std::size_t form = 0;

        [[nodiscard]] Row getEndCall() const { return firstCall + static_cast<Row>(calls.size()); }
    };

    std::vector<Layer> layers;
    bool hasMixers = false;
    /// How many calls share a position: 2 in a backward pass that computes the gradients of input and weight.
    Row callsPerPosition = 1;
};

/// The matching bits, over all of its layers, that a stack needs so that chance cannot explain it.
inline constexpr float minStackBits = 16;

/// Stacks whose layers are built around attention or a scan. With `isBackward`, `pass` is a reversed backward pass.
std::vector<LayerStack> findMixerStacks(const KernelPass &pass, bool isBackward);

/// Stacks of any other block, among the calls from `begin` to `end`. `isOneStep` says that a step marker or a replay
/// delimits them; otherwise a repetition with nothing around it could be of steps.
std::vector<LayerStack> findBlockStacks(const KernelPass &pass, Row begin, Row end, bool isOneStep);

} // namespace warptally
