#pragma once

#include "model/attribution/phases.h"

namespace warptally {

/// Whether the Python file is outside PyTorch, Triton's launcher, generated code and the standard library.
bool isUserPythonFile(std::string_view path);

/// `FILE:LINE` of a frame that PyTorch's profiler named `FILE(LINE): FUNCTION`; empty unless it is a user's frame.
std::string getFrameSource(std::string_view frameName);

/// The user's Python frames around each launch. A backward launch has those of its forward operator.
struct PythonStacks {
    /// Each parent is the next user's frame outwards.
    IdVector<ContextId, Context> frames{Context{}};
    /// The innermost frame of each launch; empty if the rank has no Python frames.
    IdVector<LaunchId, ContextId> innermost;
};

PythonStacks findPythonStacks(const Rank &rank);

} // namespace warptally
