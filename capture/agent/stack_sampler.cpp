#include "capture/agent/stack_sampler.h"

#include "capture/agent/guarded.h"
#include "capture/agent/ranges.h"

#include <sys/mman.h>

#include <ranges>

namespace warptally::agent {
namespace {

/// Of a deeper stack, the innermost frames are kept.
constexpr std::size_t maxStackDepth = 256;
constexpr std::size_t minSlotCount = 128;
constexpr std::size_t maxFrameCount = 1 << 20;

bool isModuleMethod(const std::string &name)
{
    return name == "forward" || name.starts_with("forward_") || name == "_call_impl";
}

} // namespace

/// What one thread knows of the interpreter's addresses, so that it takes no lock for a stack that it has seen.
struct StackSampler::ThreadCache {
    struct Code {
        const Function *function = nullptr;
        bool readsSelf = false;
    };
    struct Key {
        PythonObject *code = nullptr;
        PythonObject *self = nullptr;
        int offset = 0;
        wire::StackId parent{};

        bool operator==(const Key &) const = default;
    };
    struct Entry {
        Key key;
        wire::StackId id{};
        bool readsSelf = false;
    };

    /// The slot that holds `key`, or else the empty one for it. Open addressing costs one cache miss.
    Entry &findSlot(const Key &key)
    {
        constexpr std::size_t multiplier = 0x9e3779b97f4a7c15;
        const std::size_t numbers = std::size_t{std::to_underlying(key.parent)} << 32 | unsigned(key.offset);
        const std::size_t hash =
            (std::hash<void *>()(key.code) * multiplier + std::hash<void *>()(key.self)) * multiplier + numbers;
        for (std::size_t index = hash * multiplier >> 32;; ++index) {
            Entry &slot = slots[index & (slots.size() - 1)];
            if (!slot.key.code || slot.key == key)
                return slot;
        }
    }

    void insert(const Entry &entry)
    {
        if (2 * ++entryCount > slots.size()) {
            for (const Entry &old : std::exchange(slots, std::vector<Entry>(2 * slots.size())))
                findSlot(old.key) = old;
        }
        findSlot(entry.key) = entry;
    }

    ~ThreadCache() { isDestroyed = true; }

    /// The destructor of another thread-local object may still launch.
    static inline thread_local bool isDestroyed = false;
    std::uint64_t epoch = 0;
    std::unordered_map<PythonObject *, Code> codes;
    std::vector<Entry> slots = std::vector<Entry>(minSlotCount);
    std::size_t entryCount = 0;
    /// Outermost first.
    std::vector<Entry> previousStack;
    std::vector<InterpreterFrame> frames = std::vector<InterpreterFrame>(maxStackDepth);
};

std::expected<StackSampler *, std::string> StackSampler::create()
{
    const auto runtime = PythonRuntime::detect();
    if (!runtime)
        return std::unexpected(runtime.error());
    try {
        auto *sampler = new StackSampler(*runtime);
        startModuleResolver(sampler->m_modules, sampler->m_gate);
        return sampler;
    } catch (const std::exception &error) {
        return std::unexpected(error.what());
    }
}

StackSampler::StackSampler(const PythonRuntime &runtime) : m_runtime(runtime)
{
    void *memory = ::mmap(nullptr, launchCapacity * sizeof(std::uint64_t), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        throw std::bad_alloc();
    m_launches = {static_cast<std::uint64_t *>(memory), launchCapacity};
}

// Neither a reference nor a weak reference can be taken without the GIL. Wrapping the two destructors is the one way
// to learn that an address which a sample holds has stopped naming its object.
void StackSampler::watchDeallocations()
{
    static StackSampler *sampler = this;
    static const PythonRuntime::Destructor destroyCode = PythonRuntime::getDestructorSlot(m_runtime.codeType);
    static const PythonRuntime::Destructor destroyObject = PythonRuntime::getDestructorSlot(m_runtime.objectType);
    std::atomic_ref(PythonRuntime::getDestructorSlot(m_runtime.codeType)) = [](PythonObject *code) {
        ++sampler->m_epoch;
        destroyCode(code);
    };
    std::atomic_ref(PythonRuntime::getDestructorSlot(m_runtime.objectType)) = [](PythonObject *object) {
        if (!ranges::isAbandoned() && guarded([&] { return sampler->m_modules.remove(object); }))
            ++sampler->m_epoch;
        destroyObject(object);
    };
}

wire::StackId StackSampler::sample()
{
    if (ThreadCache::isDestroyed || !m_gate.tryEnter())
        return wire::StackId::None;
    const wire::StackId id = guarded([this] {
        std::call_once(m_watchFlag, &StackSampler::watchDeallocations, this);
        thread_local ThreadCache cache;
        return sample(cache);
    });
    m_gate.leave();
    return id;
}

wire::StackId StackSampler::sample(ThreadCache &cache)
{
    if (const std::uint64_t epoch = m_epoch; std::exchange(cache.epoch, epoch) != epoch) {
        cache.codes.clear();
        cache.slots.assign(minSlotCount, {});
        cache.entryCount = 0;
        cache.previousStack.clear();
    }

    wire::StackId id = wire::StackId::None;
    std::vector<ThreadCache::Entry> &stack = cache.previousStack;
    std::size_t depth = 0;
    for (const InterpreterFrame &frame : m_runtime.readFrames(cache.frames) | std::views::reverse) {
        if (depth < stack.size()) {
            const ThreadCache::Entry &entry = stack[depth];
            if (entry.key.code == frame.code && entry.key.offset == frame.offset &&
                (!entry.readsSelf || entry.key.self == m_runtime.getFirstArgument(frame))) {
                id = entry.id;
                ++depth;
                continue;
            }
            stack.resize(depth);
        }

        ThreadCache::Code &code = cache.codes[frame.code];
        if (!code.function) {
            code.function = internFunction(frame.code);
            code.readsSelf = m_runtime.hasArguments(frame.code) && isModuleMethod(code.function->name);
        }
        ThreadCache::Key key{frame.code, code.readsSelf ? m_runtime.getFirstArgument(frame) : nullptr, frame.offset,
                             id};
        id = cache.findSlot(key).id;
        if (id == wire::StackId::None && key.self && !m_runtime.isModule(key.self)) {
            key.self = nullptr;
            id = cache.findSlot(key).id;
        }
        if (id == wire::StackId::None) {
            const auto outermost =
                std::ranges::find_if(stack, [](const auto &entry) { return entry.key.self != nullptr; });
            PythonObject *root = outermost == stack.end() ? key.self : outermost->key.self;
            id = internFrame({key.parent, code.function, m_runtime.getLine(frame.code, frame.offset),
                              key.self ? m_modules.findOrAdd(key.self, root) : wire::ModuleId::None});
            if (id == wire::StackId::None)
                break;
            cache.insert({key, id});
        }
        stack.push_back({key, id, code.readsSelf});
        ++depth;
    }
    return id;
}

const StackSampler::Function *StackSampler::internFunction(PythonObject *code)
{
    Function function{m_runtime.getFileName(code), m_runtime.getFunctionName(code)};
    const std::lock_guard lock(m_mutex);
    return &*m_functions.insert(std::move(function)).first;
}

wire::StackId StackSampler::internFrame(const Frame &frame)
{
    const std::lock_guard lock(m_mutex);
    if (const auto known = m_frameIds.find(frame); known != m_frameIds.end())
        return known->second;
    if (m_frames.size() == maxFrameCount)
        return wire::StackId::None;
    m_frames.push_back(frame);
    return m_frameIds[frame] = static_cast<wire::StackId>(m_frames.size() - 1);
}

StackSampler::Frame StackSampler::getFrame(wire::StackId id) const
{
    const std::lock_guard lock(m_mutex);
    return m_frames.at(std::to_underlying(id));
}

void StackSampler::recordLaunch(std::uint32_t correlation)
{
    // The driver call inside a runtime call has the same id.
    thread_local std::uint32_t lastCorrelation = 0;
    if (std::exchange(lastCorrelation, correlation) == correlation)
        return;
    std::atomic_ref(m_launches[correlation % launchCapacity])
        .store(std::uint64_t{correlation} << 32 | std::to_underlying(sample()), std::memory_order_release);
}

wire::StackId StackSampler::findLaunch(std::uint32_t correlation) const
{
    const std::uint64_t entry =
        std::atomic_ref(m_launches[correlation % launchCapacity]).load(std::memory_order_acquire);
    return static_cast<wire::StackId>(entry >> 32 == correlation ? static_cast<std::uint32_t>(entry) : 0);
}

} // namespace warptally::agent
