#pragma once

#include <optional>
#include <string_view>

// What trace-event JSON looks like at the offsets where a reader can resynchronize. All of it is a guess, since a name
// can look the same.
namespace warptally {

constexpr bool isJsonSpace(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/// The index of `key` among those that the format gives an event; `ph` is 0.
std::optional<unsigned> findEventKeyIndex(std::string_view key);

/// Whether `key` is a top-level key of a trace, and not of an event.
bool isRootKey(std::string_view key);

/// The `,` and `{` in `}, {"KEY"`.
struct EventBoundary {
    std::size_t comma = 0;
    std::size_t nextEvent = 0;
};

std::optional<EventBoundary> findLastEventBoundary(std::string_view text);

/// Reads a text that may be only the start of the whole, and remembers whether an answer depended on its end.
class Lookahead
{
public:
    explicit Lookahead(std::string_view text = {}) : m_text(text) {}

    [[nodiscard]] std::string_view text() const { return m_text; }
    [[nodiscard]] bool sawEnd() const { return m_sawEnd; }

    bool atEnd(std::size_t index)
    {
        m_sawEnd = m_sawEnd || index >= m_text.size();
        return index >= m_text.size();
    }

    /// Zero past the end.
    char operator[](std::size_t offset) { return atEnd(offset) ? '\0' : m_text[offset]; }

    std::size_t skipSpace(std::size_t offset)
    {
        while (isJsonSpace((*this)[offset]))
            ++offset;
        return offset;
    }

    /// The key, if a short and undamaged `"KEY":` follows.
    std::optional<std::string_view> keyAt(std::size_t index);
    /// Whether `{"KEY":` stands at `index`, with one of an event's keys.
    bool eventStartsAt(std::size_t index);

private:
    std::string_view m_text;
    bool m_sawEnd = false;
};

} // namespace warptally
