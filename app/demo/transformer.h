#pragma once

#include <string>
#include <vector>

// An invented model. Kernel names follow the libraries' patterns; the times are made up.
namespace warptally::demo {

struct Kernel {
    std::string name;
    int microseconds = 0;
};

struct Operator {
    std::string name;
    std::string shape;
    std::vector<Kernel> forward;
    /// Its autograd node, and the operator that the node runs.
    std::string node;
    std::string backwardName;
    std::vector<Kernel> backward;
    int savedMegabytes = 0;
};

/// Calls its children, then its own operators.
struct Module {
    std::string getClassName;
    std::vector<Module> children;
    std::vector<Operator> operators;
};

Module transformer(int layers);
const Operator &optimizerStep();

} // namespace warptally::demo
