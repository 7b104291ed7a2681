#pragma once

#include "capture/agent/python_runtime.h"
#include "capture/agent/wire.h"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

namespace warptally::agent {

/// Gives an id to each `nn.Module` instance that a launch was seen in, and holds its name once that is resolved. It
/// keeps no module alive. Safe to use from any thread.
class ModuleRegistry
{
public:
    struct LiveModule {
        PythonObject *object;
        wire::ModuleId id;
    };
    struct Name {
        std::string text;
        /// 1 for a root, which is named by its class; 0 if it has no name.
        int depth = 0;
    };

    /// `root` is the outermost module on the stack, which may be `object`. The caller keeps both alive during the call.
    wire::ModuleId findOrAdd(PythonObject *object, PythonObject *root);
    /// For every object that the interpreter frees. Returns whether it had an id, which its address now loses.
    bool remove(PythonObject *object);

    /// Blocks until `hasUnresolvedModules`.
    void waitForNewModules();
    [[nodiscard]] bool hasUnresolvedModules() const;
    /// The caller must hold the GIL, and use the objects before it lets the interpreter run.
    std::vector<LiveModule> beginResolution();
    /// Of two paths to one module, that from the outer root stays.
    void setName(wire::ModuleId id, Name name);
    void endResolution();

    [[nodiscard]] std::string getName(wire::ModuleId id) const;
    /// Changes whenever a name does.
    [[nodiscard]] std::uint64_t getNameVersion() const { return m_nameVersion; }

private:
    struct Entry {
        wire::ModuleId id;
        /// When it was first seen.
        LiveModule root;
    };

    [[nodiscard]] wire::ModuleId find(PythonObject *object) const;
    std::atomic<std::uint16_t> &getBucket(PythonObject *object);

    mutable std::mutex m_mutex;
    std::condition_variable m_moduleAdded;
    std::unordered_map<PythonObject *, Entry> m_entries;
    /// How many modules at each address were freed before they had a name.
    std::unordered_map<PythonObject *, int> m_temporaryCounts;
    std::vector<Name> m_names{Name()};
    std::size_t m_resolvingCount = 1;
    std::size_t m_resolvedCount = 1;
    std::atomic<std::uint64_t> m_nameVersion = 0;
    /// Counts `m_entries` by a hash of the address, so that `remove` seldom takes the mutex.
    std::array<std::atomic<std::uint16_t>, 1 << 17> m_buckets{};
};

} // namespace warptally::agent
