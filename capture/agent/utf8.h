#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace warptally::agent {

inline void appendUtf8(std::string &text, std::uint32_t codePoint)
{
    const std::uint32_t point = codePoint > 0x10FFFF ? 0xFFFD : codePoint;
    const int continuationCount = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    constexpr std::array<std::uint32_t, 4> lead{0x00, 0xC0, 0xE0, 0xF0};
    text += static_cast<char>(lead[continuationCount] | point >> (6 * continuationCount));
    for (int byte = continuationCount; byte-- > 0;)
        text += static_cast<char>(0x80 | (point >> (6 * byte) & 0x3F));
}

} // namespace warptally::agent
