#pragma once

#include "loaders/io/byte_stream.h"

#include <string_view>

namespace warptally {

/// An interval of a file's text. The blocks of a file, end to end, are exactly its text.
class Block
{
public:
    [[nodiscard]] std::string_view text() const { return {m_bytes.data() + 1, m_size}; }

    /// If the block seems to end between two events, calls `parse` on it as an array and returns its answer.
    template <typename Parse>
    bool addBrackets(Parse &&parse)
    {
        if (m_lastComma == std::string_view::npos)
            return false;
        char &comma = m_bytes[1 + m_lastComma];
        m_bytes.front() = '[';
        comma = ']';
        const bool parsed = parse(std::string_view(m_bytes.data(), m_lastComma + 2));
        comma = ',';
        return parsed;
    }

private:
    friend class BlockSplitter;

    /// One spare byte, the text, and the parser's padding.
    std::vector<char> m_bytes;
    std::size_t m_size = 0;
    std::size_t m_lastComma = std::string_view::npos;
};

/// Cuts a stream into blocks, each just before something that looks like the start of an event.
class BlockSplitter
{
public:
    BlockSplitter(ByteStream &stream, std::size_t blockBytes) : m_stream(stream), m_blockBytes(blockBytes) {}

    /// Returns false at the end of the stream.
    bool next(Block &block);

private:
    ByteStream &m_stream;
    std::size_t m_blockBytes;
    std::string m_carried;
    bool m_atStart = true;
};

} // namespace warptally
