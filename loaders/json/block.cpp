#include "loaders/json/block.h"

#include "loaders/json/event_boundaries.h"
#include "loaders/json/event_parser.h"

#include <algorithm>
#include <utility>

namespace warptally {

bool BlockSplitter::next(Block &block)
{
    // The first block holds the header, so it takes the slow path; a short one keeps that cheap.
    constexpr std::size_t firstBlockBytes = 16 << 10;
    const bool isFirst = std::exchange(m_atStart, false);
    const std::size_t requested = isFirst ? std::min(m_blockBytes, firstBlockBytes) : m_blockBytes;
    block.m_bytes.resize(std::max(block.m_bytes.size(), 1 + m_carried.size() + requested + EventParser::padding));
    char *fresh = std::ranges::copy(m_carried, block.m_bytes.data() + 1).out;
    const std::size_t count = m_stream.read({fresh, requested});
    block.m_size = m_carried.size() + count;

    const std::optional<EventBoundary> boundary = findLastEventBoundary(block.text());
    m_carried = boundary ? block.text().substr(boundary->nextEvent) : std::string_view();
    block.m_size -= m_carried.size();
    block.m_lastComma = boundary ? boundary->comma : std::string_view::npos;
    return block.m_size > 0;
}

} // namespace warptally
