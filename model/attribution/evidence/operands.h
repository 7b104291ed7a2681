#pragma once

#include "model/trace/rank.h"

namespace warptally {

/// One argument of an operator or of a compiled kernel.
struct Operand {
    /// Empty for what is no tensor. A size that is only known at run time is `symbolic`.
    std::vector<std::int64_t> dims;
    /// In elements; may be empty.
    std::vector<std::int64_t> strides;
    /// As its source spells it: `c10::BFloat16`, `bfloat16`, `Scalar`.
    std::string type;
    /// Of a scalar or a list of them, where it was recorded.
    std::string value;

    static constexpr std::int64_t symbolic = -1;

    bool operator==(const Operand &) const = default;
};
using Operands = std::vector<Operand>;

/// An operator's input sizes as they are shown: `[[8, 4096], [4096]]`. Empty if they were not recorded.
std::string formatShape(const Rank &rank, SliceRef op);

/// Empty if the shapes were not recorded. A list of tensors gives one operand for each.
Operands getOperands(const Rank &rank, SliceRef op);

/// The whole numbers in a list such as `[8, 16]` or `(8, s0)`; any other element is `Operand::symbolic`.
std::vector<std::int64_t> parseSizes(std::string_view list);

/// The parts of a Python or JSON list between its outermost commas, without the brackets around it.
std::vector<std::string_view> splitList(std::string_view list);

} // namespace warptally
