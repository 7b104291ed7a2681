#pragma once

#include "model/attribution/evidence/operands.h"

namespace warptally {

enum class OpClass : std::uint8_t { None, MatrixMultiply, Attention, Convolution, Normalisation, Elementwise, Fused };

std::string_view getClassName(OpClass kind);

/// `None` for an operator whose work cannot be told from its shapes.
OpClass getClass(std::string_view op);

/// The least work that one call needs. A multiply-add is two operations; each tensor moves once.
struct OpCost {
    /// Nothing for a fused kernel, whose arithmetic its shapes do not tell.
    std::optional<double> flops;
    /// Nothing if the type is not known.
    std::optional<double> bytes;
    /// That of its arithmetic: `fp32`, `tf32`, `bf16`, ...; may be empty.
    std::string type;
    /// What had to be taken for granted; usually empty.
    std::string assumption;
};

/// Nothing if the operands do not say enough. `kernel` is the call's longest, whose name tells the type where the
/// operands do not, and whether 32-bit floats went through the matrix units.
std::optional<OpCost> estimateOpCost(std::string_view op, const Operands &operands, std::string_view kernel);

} // namespace warptally
