#include "capture/agent/buffer_pool.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace warptally::agent {
namespace {

// CUPTI withholds a buffer while any record in it is unfinished, and on a busy GPU the latest always is. So a buffer
// comes back only once it is full, and its size must follow the thread's rate for a window to be seen live.
std::size_t nextSize(Time now)
{
    constexpr std::size_t smallest = 8 << 10;
    constexpr std::size_t largest = 4 << 20;
    thread_local std::size_t size = smallest;
    thread_local Time lastRequest = 0;
    const Time lasted = now - std::exchange(lastRequest, now);
    if (lasted < 25 * millisecond)
        size = std::min(size * 2, largest);
    for (Time rest = lasted; rest > 100 * millisecond && size > smallest; rest /= 2)
        size /= 2;
    return size;
}

} // namespace

BufferPool::Buffer BufferPool::lease()
{
    const Time now = Clock::now();
    Buffer buffer{.size = nextSize(now)};
    const std::lock_guard lock(m_mutex);
    if (const auto spare = std::ranges::find(m_free, buffer.size, &Buffer::size); spare != m_free.end()) {
        buffer.bytes = spare->bytes;
        *spare = m_free.back();
        m_free.pop_back();
    } else {
        buffer.bytes = static_cast<std::uint8_t *>(std::calloc(buffer.size, 1));
        if (!buffer.bytes)
            return {};
        m_allocatedBytes += buffer.size;
    }
    buffer.leaseTime = now;
    return m_leased[buffer.bytes] = buffer;
}

void BufferPool::takeBack(std::uint8_t *bytes, std::size_t used)
{
    const std::lock_guard lock(m_mutex);
    const auto leased = m_leased.find(bytes);
    if (leased == m_leased.end())
        return;
    leased->second.used = std::min(used, leased->second.size);
    m_filled.push_back(leased->second);
    m_leased.erase(leased);
}

std::vector<BufferPool::Buffer> BufferPool::takeFilled()
{
    const std::lock_guard lock(m_mutex);
    return std::exchange(m_filled, {});
}

void BufferPool::recycle(Buffer buffer)
{
    // Here, so that CUPTI need not do it on the program's thread.
    std::fill_n(buffer.bytes, buffer.size, 0);
    const std::lock_guard lock(m_mutex);
    m_free.push_back(buffer);
}

bool BufferPool::wasLeased(Time time) const
{
    const std::lock_guard lock(m_mutex);
    return std::ranges::any_of(m_leased, [time](const auto &leased) { return leased.second.leaseTime < time; });
}

std::size_t BufferPool::getAllocatedBytes() const
{
    const std::lock_guard lock(m_mutex);
    return m_allocatedBytes;
}

std::size_t BufferPool::clear()
{
    const std::lock_guard lock(m_mutex);
    for (std::vector<Buffer> *buffers : {&m_filled, &m_free}) {
        for (const Buffer &buffer : std::exchange(*buffers, {}))
            std::free(buffer.bytes);
    }
    m_allocatedBytes = 0;
    return std::exchange(m_leased, {}).size();
}

} // namespace warptally::agent
