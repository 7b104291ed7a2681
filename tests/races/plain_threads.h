#pragma once

// The part of oneTBB that the project uses, on plain threads. ThreadSanitizer cannot see how a packaged oneTBB orders
// its tasks, and would report every hand-over as a race; the `races` preset builds with this in its position.

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <functional>
#include <iterator>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace tbb {
namespace this_task_arena {
// These threads take no other task while they wait.
inline void isolate(const auto &work)
{
    work();
}

inline int max_concurrency()
{
    return 3;
}
} // namespace this_task_arena

struct simple_partitioner {
};

struct task_arena {
    explicit task_arena(int) {}
    auto execute(auto &&work) { return work(); }
};

/// Runs `work(0)` to `work(count - 1)`, each on a thread, and passes on the first exception.
inline void onThreads(std::size_t count, const std::function<void(std::size_t)> &work)
{
    std::vector<std::exception_ptr> errors(count);
    std::vector<std::jthread> threads;
    for (std::size_t index = 0; index < count; ++index) {
        threads.emplace_back([&, index] {
            try {
                work(index);
            } catch (...) {
                errors[index] = std::current_exception();
            }
        });
    }
    threads.clear();
    for (const std::exception_ptr &error : errors) {
        if (error)
            std::rethrow_exception(error);
    }
}

template <typename Index, typename Body>
void parallel_for(Index first, Index last, const Body &body, simple_partitioner = {})
{
    const auto count = std::min<std::size_t>(last - first, this_task_arena::max_concurrency());
    onThreads(count, [&](std::size_t thread) {
        for (auto index = static_cast<Index>(first + thread); index < last; index += count)
            body(index);
    });
}

template <typename Range, typename Body>
void parallel_for_each(Range &&range, const Body &body)
{
    std::vector<decltype(std::begin(range))> items;
    for (auto item = std::begin(range); item != std::end(range); ++item)
        items.push_back(item);
    parallel_for(std::size_t{0}, items.size(), [&](std::size_t index) { body(*items[index]); });
}

template <typename... Work>
void parallel_invoke(const Work &...work)
{
    const std::array<std::function<void()>, sizeof...(Work)> all{work...};
    onThreads(all.size(), [&](std::size_t index) { all[index](); });
}

template <typename Value>
class combinable
{
public:
    Value &local()
    {
        const std::scoped_lock held(m_lock);
        return m_values[std::this_thread::get_id()];
    }

    void combine_each(auto &&visit)
    {
        for (auto &[thread, value] : m_values)
            visit(value);
    }

private:
    std::mutex m_lock;
    std::map<std::thread::id, Value> m_values;
};

// Only pipelines of the loader's form: in order, in parallel, in order.
enum class filter_mode { parallel, serial_in_order };

struct flow_control {
    bool isStopped = false;
    void stop() { isStopped = true; }
};

template <typename... Bodies>
struct Filters {
    std::tuple<Bodies...> bodies;

    template <typename Next>
    Filters<Bodies..., Next> operator&(const Filters<Next> &next) const
    {
        return {std::tuple_cat(bodies, next.bodies)};
    }
};

template <typename From, typename To, typename Body>
Filters<Body> make_filter(filter_mode, Body body)
{
    return {{body}};
}

template <typename Fill, typename Work, typename Take>
void parallel_pipeline(std::size_t tokens, const Filters<Fill, Work, Take> &filters)
{
    std::mutex filling;
    flow_control flow;
    std::size_t filled = 0;
    std::mutex taking;
    std::condition_variable turn;
    std::size_t taken = 0;
    std::exception_ptr error;
    onThreads(tokens, [&](std::size_t) {
        for (;;) {
            std::unique_lock held(filling);
            const auto item = flow.isStopped ? nullptr : std::get<0>(filters.bodies)(flow);
            if (flow.isStopped)
                return;
            const std::size_t ticket = filled++;
            held.unlock();
            const auto result = std::get<1>(filters.bodies)(item);
            held = std::unique_lock(taking);
            turn.wait(held, [&] { return taken == ticket; });
            try {
                if (!error)
                    std::get<2>(filters.bodies)(result);
            } catch (...) {
                error = std::current_exception();
            }
            ++taken;
            turn.notify_all();
        }
    });
    if (error)
        std::rethrow_exception(error);
}

} // namespace tbb
