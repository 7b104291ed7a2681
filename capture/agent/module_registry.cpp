#include "capture/agent/module_registry.h"

namespace warptally::agent {

std::atomic<std::uint16_t> &ModuleRegistry::getBucket(PythonObject *object)
{
    constexpr std::size_t alignment = 16;
    return m_buckets[reinterpret_cast<std::uintptr_t>(object) / alignment % m_buckets.size()];
}

wire::ModuleId ModuleRegistry::find(PythonObject *object) const
{
    const auto entry = m_entries.find(object);
    return entry == m_entries.end() ? wire::ModuleId::None : entry->second.id;
}

wire::ModuleId ModuleRegistry::findOrAdd(PythonObject *object, PythonObject *root)
{
    // A module that is made anew in every step, as in `nn.Softmax()(x)`, would add stacks without end.
    constexpr int maxTemporaryCount = 8;
    const std::lock_guard lock(m_mutex);
    if (const wire::ModuleId known = find(object); known != wire::ModuleId::None)
        return known;
    if (const auto count = m_temporaryCounts.find(object);
        count != m_temporaryCounts.end() && count->second >= maxTemporaryCount)
        return wire::ModuleId::None;
    const auto id = static_cast<wire::ModuleId>(m_names.size());
    m_names.emplace_back();
    m_entries.emplace(object, Entry{id, {root, root == object ? id : find(root)}});
    ++getBucket(object);
    m_moduleAdded.notify_one();
    return id;
}

bool ModuleRegistry::remove(PythonObject *object)
{
    if (getBucket(object).load(std::memory_order_relaxed) == 0)
        return false;
    const std::lock_guard lock(m_mutex);
    const auto entry = m_entries.extract(object);
    if (!entry)
        return false;
    --getBucket(object);
    if (m_names[std::to_underlying(entry.mapped().id)].depth == 0)
        ++m_temporaryCounts[object];
    return true;
}

void ModuleRegistry::waitForNewModules()
{
    std::unique_lock lock(m_mutex);
    m_moduleAdded.wait(lock, [this] { return m_resolvedCount < m_names.size(); });
}

bool ModuleRegistry::hasUnresolvedModules() const
{
    const std::lock_guard lock(m_mutex);
    return m_resolvedCount < m_names.size();
}

std::vector<ModuleRegistry::LiveModule> ModuleRegistry::beginResolution()
{
    const std::lock_guard lock(m_mutex);
    m_resolvingCount = m_names.size();
    std::vector<LiveModule> modules;
    // A destructor may release the GIL before it gets to `remove`.
    const auto isAlive = [&](const LiveModule &module) {
        return module.id != wire::ModuleId::None && find(module.object) == module.id &&
               PythonRuntime::isReferenced(module.object);
    };
    for (const auto &[object, entry] : m_entries) {
        // Without its root, a module would get only the end of its path.
        if (isAlive({object, entry.id}) && isAlive(entry.root))
            modules.push_back({object, entry.id});
    }
    return modules;
}

void ModuleRegistry::setName(wire::ModuleId id, Name name)
{
    const std::lock_guard lock(m_mutex);
    if (Name &known = m_names.at(std::to_underlying(id)); name.depth > known.depth) {
        known = std::move(name);
        ++m_nameVersion;
    }
}

void ModuleRegistry::endResolution()
{
    const std::lock_guard lock(m_mutex);
    m_resolvedCount = m_resolvingCount;
}

std::string ModuleRegistry::getName(wire::ModuleId id) const
{
    const std::lock_guard lock(m_mutex);
    return m_names.at(std::to_underlying(id)).text;
}

} // namespace warptally::agent
