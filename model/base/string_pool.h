#pragma once

#include "model/base/ids.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/string_view.h>

#include <deque>
#include <optional>
#include <string>
#include <string_view>

namespace warptally {

/// Gives each distinct text a dense id. The empty text is always `Id{}`.
template <StrongId Id>
class StringPool
{
public:
    StringPool() { intern({}); }
    // A copy's keys would point into the original.
    StringPool(const StringPool &) = delete;
    StringPool &operator=(const StringPool &) = delete;
    StringPool(StringPool &&) noexcept = default;
    StringPool &operator=(StringPool &&) noexcept = default;

    Id intern(std::string_view text)
    {
        if (const auto known = find(text))
            return *known;
        const auto id = static_cast<Id>(m_texts.size());
        m_ids.emplace(m_texts.emplace_back(text), id);
        return id;
    }

    [[nodiscard]] std::optional<Id> find(std::string_view text) const
    {
        const auto found = m_ids.find(absl::string_view(text.data(), text.size()));
        return found == m_ids.end() ? std::nullopt : std::optional(found->second);
    }

    const std::string &operator[](Id id) const { return m_texts[indexOf(id)]; }
    [[nodiscard]] std::size_t size() const { return m_texts.size(); }

private:
    std::deque<std::string> m_texts;
    // Abseil's own view gets its fast hash; with the standard one it falls back on std::hash.
    absl::flat_hash_map<absl::string_view, Id> m_ids;
};

} // namespace warptally
