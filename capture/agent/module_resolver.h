#pragma once

#include "capture/agent/module_registry.h"

namespace warptally::agent {

/// Keeps the agent's threads and callbacks out of an interpreter that is shutting down, which frees the frames of
/// threads that are still running.
class InterpreterGate
{
public:
    explicit InterpreterGate(const PythonRuntime &runtime) : m_runtime(runtime) {}

    /// If it returns true, `leave` must follow.
    bool tryEnter()
    {
        ++m_userCount;
        const bool isOpen = !m_isClosed && m_runtime.isFinalizing() == 0;
        m_userCount -= isOpen ? 0 : 1;
        return isOpen;
    }
    void leave() { --m_userCount; }
    /// Returns once all have left.
    void close();

private:
    const PythonRuntime &m_runtime;
    std::atomic<int> m_userCount = 0;
    std::atomic<bool> m_isClosed = false;
};

/// Starts the one thread of the agent that takes the GIL, which names the modules in `registry`. As the interpreter
/// exits, `gate` is closed and the last modules are named. Both must live for ever. Throws std::runtime_error.
void startModuleResolver(ModuleRegistry &registry, InterpreterGate &gate);

} // namespace warptally::agent
