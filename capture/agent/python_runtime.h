#pragma once

#include <cstddef>
#include <cstring>
#include <expected>
#include <span>
#include <string>

namespace warptally::agent {

/// A `PyObject`. The agent is built without Python's headers, since it serves every supported release.
struct PythonObject;

struct InterpreterFrame {
    const void *frame = nullptr;
    PythonObject *code = nullptr;
    /// In bytes, of the running instruction.
    int offset = 0;
};

/// The program's CPython. Its member functions need no GIL, and read only what the calling thread's frames keep alive.
class PythonRuntime
{
public:
    using Destructor = void (*)(PythonObject *);

    /// The error says why this process can have no stacks.
    static std::expected<PythonRuntime, std::string> detect();

    /// Fills `frames` from the innermost outwards, and returns those that it filled.
    [[nodiscard]] std::span<InterpreterFrame> readFrames(std::span<InterpreterFrame> frames) const;
    /// Null if it was deleted. The frame's code must have an argument.
    [[nodiscard]] PythonObject *getFirstArgument(const InterpreterFrame &frame) const;
    /// Whether `object` is an `nn.Module` whose deallocation ends in the destructor of `objectType`.
    [[nodiscard]] bool isModule(PythonObject *object) const;

    [[nodiscard]] std::string getFileName(PythonObject *code) const;
    [[nodiscard]] std::string getFunctionName(PythonObject *code) const;
    [[nodiscard]] bool hasArguments(PythonObject *code) const;

    /// The type's `tp_dealloc`.
    static Destructor &getDestructorSlot(PythonObject *type);
    static bool isReferenced(PythonObject *object);

    PythonObject *codeType = nullptr;
    PythonObject *objectType = nullptr;
    int (*isFinalizing)() = nullptr;
    int (*getLine)(PythonObject *code, int offset) = nullptr;

private:
    struct Layout;

    [[nodiscard]] std::string readString(PythonObject *string) const;

    const Layout *m_layout = nullptr;
    PythonObject *m_cellType = nullptr;
    void *(*m_getThreadState)() = nullptr;
};

} // namespace warptally::agent
