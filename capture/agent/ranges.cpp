#include "capture/agent/ranges.h"

#include "capture/agent/clock.h"
#include "capture/agent/guarded.h"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <pthread.h>
#include <set>
#include <unistd.h>
#include <utility>
#include <vector>

namespace warptally::agent::ranges {
namespace {

using wire::RangeId;

// A program that never closes its ranges must not grow for it: beyond these, the oldest are forgotten.
constexpr std::size_t maxStackDepth = 4096;
constexpr std::size_t maxStartedRanges = 65536;
// Reached only if the control thread stalls.
constexpr std::size_t largestLog = 64 << 20;
// An id is the thread's serial number and then a count, so a thread's ids sort in order of opening.
constexpr int countBits = 40;

constexpr std::string_view separator{"\0", 1};

std::string_view getName(Domain domain)
{
    return domain ? std::string_view(*domain) : std::string_view();
}

struct Range {
    RangeId id{};
    Domain domain = nullptr;
    std::uint32_t thread = 0;
    int level = 0;
    std::string text;
};

struct Log {
    bool isOn = false;
    std::uint64_t dropped = 0;
    std::string bytes;

    template <typename Record, typename... Texts>
    void add(const Record &record, const Texts &...texts)
    {
        if (bytes.size() < largestLog)
            wire::append(bytes, record, texts...);
        else
            ++dropped;
    }

    void addOpened(const Range &range, Time time)
    {
        add(wire::RangeOpened{range.id, time, range.thread}, getName(range.domain), separator, range.text);
    }
};

struct Thread {
    std::mutex mutex; // Contended only while the control thread swaps the log.
    std::uint32_t id = 0;
    std::uint64_t lastRange = 0;
    std::size_t depth = 0;
    std::vector<Range> stack; // Those past `depth` are kept for their capacity.
    Log log;
};

/// Its mutex is taken before any thread's.
struct Registry {
    std::mutex mutex;
    std::vector<Thread *> threads;
    std::uint64_t threadsSeen = 0;
    std::map<RangeId, Range> started;
    std::map<std::uint32_t, std::string> threadNames;
    std::set<std::string, std::less<>> kept;
    Log log; // Of started ranges, and of threads that have ended.
};

// Leaked, since the program may use NVTX while it exits.
Registry &registry = *new Registry;
bool abandoned = false;
thread_local Thread *current = nullptr;

void retire(void *state)
{
    if (abandoned)
        return;
    const std::unique_ptr<Thread> thread(static_cast<Thread *>(state));
    current = nullptr;
    const std::lock_guard lock(registry.mutex);
    std::erase(registry.threads, thread.get());
    registry.log.dropped += thread->log.dropped;
    guarded([&] {
        for (std::size_t level = 0; thread->log.isOn && level < thread->depth; ++level)
            thread->log.add(wire::RangeClosed{thread->stack[level].id, Clock::now()});
        registry.log.bytes += thread->log.bytes;
    });
}

void keepOnlyForkingThread()
{
    std::erase_if(registry.threads, [](const Thread *thread) { return thread != current; });
    if (current) {
        current->id = ::gettid();
        for (Range &range : current->stack)
            range.thread = current->id;
    }
    registry.mutex.unlock();
}

const pthread_key_t threadEnd = [] {
    ::pthread_atfork([] { registry.mutex.lock(); }, [] { registry.mutex.unlock(); }, keepOnlyForkingThread);
    pthread_key_t key{};
    ::pthread_key_create(&key, retire);
    return key;
}();

Thread &thisThread()
{
    if (current)
        return *current;
    auto thread = std::make_unique<Thread>();
    const std::lock_guard lock(registry.mutex);
    thread->id = ::gettid();
    thread->lastRange = ++registry.threadsSeen << countBits;
    thread->log.isOn = registry.log.isOn;
    registry.threads.push_back(thread.get());
    current = thread.release();
    ::pthread_setspecific(threadEnd, current);
    return *current;
}

Range *innermost(Thread &thread, Domain domain)
{
    for (std::size_t level = thread.depth; level-- > 0;) {
        if (thread.stack[level].domain == domain)
            return &thread.stack[level];
    }
    return nullptr;
}

/// The registry must be locked.
std::string describe(Thread &thread)
{
    const std::lock_guard lock(thread.mutex);
    std::vector<const Range *> open;
    open.reserve(thread.depth);
    for (std::size_t level = 0; level < thread.depth; ++level)
        open.push_back(&thread.stack[level]);
    const std::uint64_t first = thread.lastRange >> countBits << countBits;
    const auto last = registry.started.lower_bound(RangeId{first + (std::uint64_t{1} << countBits)});
    for (auto entry = registry.started.lower_bound(RangeId{first}); entry != last; ++entry)
        open.push_back(&entry->second);
    std::ranges::sort(open, {}, &Range::id);
    std::string labels;
    for (const Range *range : open)
        labels.append(getName(range->domain)).append(separator).append(range->text).append(separator);
    return labels;
}

} // namespace

int push(Domain domain, std::string_view text)
{
    if (abandoned)
        return 0;
    Thread &thread = thisThread();
    const std::lock_guard lock(thread.mutex);
    if (thread.depth == maxStackDepth) {
        thread.depth /= 2;
        std::rotate(thread.stack.begin(), thread.stack.begin() + maxStackDepth / 2, thread.stack.end());
    }
    if (thread.depth == thread.stack.size())
        thread.stack.emplace_back();
    const Range *parent = innermost(thread, domain);
    Range &range = thread.stack[thread.depth];
    range.text = text;
    range.id = RangeId{++thread.lastRange};
    range.domain = domain;
    range.thread = thread.id;
    range.level = parent ? parent->level + 1 : 0;
    ++thread.depth;
    if (thread.log.isOn)
        thread.log.addOpened(range, Clock::now());
    return range.level;
}

int pop(Domain domain)
{
    Thread *thread = current;
    if (abandoned || !thread)
        return -1;
    const std::lock_guard lock(thread->mutex);
    Range *range = innermost(*thread, domain);
    if (!range)
        return -1;
    std::rotate(range, range + 1, thread->stack.data() + thread->depth);
    const Range &closed = thread->stack[--thread->depth];
    if (thread->log.isOn)
        thread->log.add(wire::RangeClosed{closed.id, Clock::now()});
    return closed.level;
}

RangeId start(Domain domain, std::string_view text)
{
    if (abandoned)
        return {};
    Thread &thread = thisThread();
    const std::lock_guard lock(registry.mutex);
    if (registry.started.size() == maxStartedRanges)
        registry.started.erase(registry.started.begin());
    const RangeId id{++thread.lastRange};
    const Range &range = registry.started[id] = {id, domain, thread.id, 0, std::string(text)};
    if (registry.log.isOn)
        registry.log.addOpened(range, Clock::now());
    return id;
}

void end(RangeId id)
{
    if (abandoned)
        return;
    const std::lock_guard lock(registry.mutex);
    if (registry.started.erase(id) && registry.log.isOn)
        registry.log.add(wire::RangeClosed{id, Clock::now()});
}

void mark(Domain domain, std::string_view text)
{
    if (abandoned)
        return;
    Thread &thread = thisThread();
    const std::lock_guard lock(thread.mutex);
    if (thread.log.isOn)
        thread.log.add(wire::Mark{Clock::now(), thread.id}, getName(domain), separator, text);
}

void nameThread(std::uint32_t thread, std::string_view name)
{
    if (abandoned)
        return;
    const std::lock_guard lock(registry.mutex);
    registry.threadNames[thread] = name;
    if (registry.log.isOn)
        registry.log.add(wire::ThreadName{thread}, name);
}

const std::string *keep(std::string_view text)
{
    const std::lock_guard lock(registry.mutex);
    const auto found = registry.kept.find(text);
    return found != registry.kept.end() ? &*found : &*registry.kept.emplace(text).first;
}

Stacks openNow()
{
    if (abandoned)
        return {};
    const auto mainThread = static_cast<std::uint32_t>(::getpid());
    const std::lock_guard lock(registry.mutex);
    Stacks stacks;
    for (Thread *thread : registry.threads) {
        if (thread == current)
            stacks.own = describe(*thread);
        else if (thread->id == mainThread)
            stacks.mainThread = describe(*thread);
    }
    return stacks;
}

void startLogging()
{
    const std::lock_guard lock(registry.mutex);
    registry.log = {.isOn = true};
    for (const auto &[thread, name] : registry.threadNames)
        registry.log.add(wire::ThreadName{thread}, name);
    for (const auto &[id, range] : registry.started)
        registry.log.addOpened(range, wire::RangeOpened::beforeWindow);
    for (Thread *thread : registry.threads) {
        const std::lock_guard threadLock(thread->mutex);
        thread->log = {.isOn = true};
        for (std::size_t level = 0; level < thread->depth; ++level)
            thread->log.addOpened(thread->stack[level], wire::RangeOpened::beforeWindow);
    }
}

void stopLogging()
{
    const auto release = [](Log &log) {
        log.isOn = false;
        std::string().swap(log.bytes);
    };
    const std::lock_guard lock(registry.mutex);
    release(registry.log);
    for (Thread *thread : registry.threads) {
        const std::lock_guard threadLock(thread->mutex);
        release(thread->log);
    }
}

std::uint64_t collect(std::string &log)
{
    std::vector<std::string> taken;
    std::uint64_t dropped = 0;
    const auto take = [&](Log &from) {
        taken.emplace_back().swap(from.bytes);
        // Spares the program's thread from growing its log again.
        from.bytes.reserve(taken.back().size() + taken.back().size() / 4);
        dropped += std::exchange(from.dropped, 0);
    };
    {
        const std::lock_guard lock(registry.mutex);
        take(registry.log);
        for (Thread *thread : registry.threads) {
            const std::lock_guard threadLock(thread->mutex);
            take(thread->log);
        }
    }
    for (const std::string &bytes : taken)
        log += bytes;
    return dropped;
}

void abandon()
{
    abandoned = true;
}

bool isAbandoned()
{
    return abandoned;
}

} // namespace warptally::agent::ranges
