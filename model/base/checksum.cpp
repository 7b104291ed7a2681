#include "model/base/checksum.h"

#include "model/base/text.h"

#include <nettle/sha2.h>

#include <array>
#include <format>
#include <fstream>
#include <vector>

namespace warptally {

std::optional<std::string> computeSha256(const std::filesystem::path &path)
{
    if (std::error_code error; !std::filesystem::is_regular_file(path, error))
        return std::nullopt;
    sha256_ctx state{};
    sha256_init(&state);
    std::ifstream file(path, std::ios::binary);
    std::vector<char> block(256 << 10);
    while (file.read(block.data(), std::ssize(block)).gcount() > 0)
        sha256_update(&state, file.gcount(), reinterpret_cast<const std::uint8_t *>(block.data()));
    if (!file.eof())
        return std::nullopt;
    std::array<std::uint8_t, SHA256_DIGEST_SIZE> digest{};
    sha256_digest(&state, digest.size(), digest.data());
    return joinText(digest | std::views::transform([](std::uint8_t byte) { return std::format("{:02x}", byte); }), "");
}

} // namespace warptally
