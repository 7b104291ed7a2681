#pragma once

#include "model/attribution/evidence/wrapper.h"

namespace warptally {

/// A call as a wrapper writes it: `TARGET = CALLEE(ARGUMENTS)`. The views are into its line.
struct PythonCall {
    std::string_view target;
    /// Empty if the statement calls nothing; `value` is then what it assigns.
    std::string_view callee;
    std::string_view value;
    std::vector<std::string_view> arguments;

    explicit PythonCall(std::string_view statement);
};

/// The size and type of each of a wrapper's tensors, as its statements go by.
class Buffers
{
public:
    /// Takes note of an allocation, an alias or an assertion of size.
    void follow(const PythonCall &call);
    /// Takes note of the example inputs at a wrapper's end, which alone state the inputs' types.
    void followExample(const PythonCall &call, bool hasDynamicSizes);
    /// Gives a site its operands and shape. A Triton call has its outputs among them, and a library call does not.
    void describe(const PythonCall &call, CallSite &site) const;

private:
    struct Tensor {
        std::string sizes;
        std::string strides;
        std::string type;
    };

    [[nodiscard]] std::optional<Tensor> getTensor(std::string_view expression, int depth = 0) const;

    absl::flat_hash_map<std::string, Tensor> m_tensors;
};

} // namespace warptally
