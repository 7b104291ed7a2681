#pragma once

#include "capture/agent/module_resolver.h"

#include <deque>
#include <map>
#include <set>

namespace warptally::agent {

/// Reads and interns the Python stacks of launching threads, without the GIL. The interpreter calls back into it, so
/// there is one, which is never destroyed. Safe to use from any thread.
class StackSampler
{
public:
    struct Function {
        std::string file;
        std::string name;

        auto operator<=>(const Function &) const = default;
    };
    struct Frame {
        wire::StackId parent{};
        const Function *function = nullptr;
        std::int32_t line = 0;
        /// Whose method it runs.
        wire::ModuleId module{};

        auto operator<=>(const Frame &) const = default;
    };

    /// The error says why this process can have no stacks.
    static std::expected<StackSampler *, std::string> create();

    /// Of the calling thread.
    wire::StackId sample();
    /// Samples, and keeps the result until two million later API calls have overwritten it.
    void recordLaunch(std::uint32_t correlation);
    [[nodiscard]] wire::StackId findLaunch(std::uint32_t correlation) const;

    [[nodiscard]] Frame getFrame(wire::StackId id) const;
    [[nodiscard]] const ModuleRegistry &getModules() const { return m_modules; }

private:
    struct ThreadCache;
    static constexpr std::size_t launchCapacity = 1 << 21;

    explicit StackSampler(const PythonRuntime &runtime);
    void watchDeallocations();
    wire::StackId sample(ThreadCache &cache);
    const Function *internFunction(PythonObject *code);
    wire::StackId internFrame(const Frame &frame);

    PythonRuntime m_runtime;
    InterpreterGate m_gate{m_runtime};
    ModuleRegistry m_modules;
    std::once_flag m_watchFlag;
    /// Rises when a code object or a known module is freed, since its address may be used again.
    std::atomic<std::uint64_t> m_epoch = 0;

    mutable std::mutex m_mutex;
    std::set<Function> m_functions;
    std::map<Frame, wire::StackId> m_frameIds;
    std::deque<Frame> m_frames{Frame()};

    /// Correlation id and stack, by the id's lowest bits. Its pages are mapped as they are written.
    std::span<std::uint64_t> m_launches;
};

} // namespace warptally::agent
