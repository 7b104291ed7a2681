#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace warptally {

/// A regular expression in RE2's syntax. It is searched for, not anchored, and runs in linear time.
class Pattern
{
public:
    /// Throws UsageError, with the reason, if `text` is no pattern.
    explicit Pattern(std::string text);

    /// `text` with every character that has a meaning in patterns escaped.
    static std::string escape(std::string_view text);

    [[nodiscard]] const std::string &text() const { return m_text; }
    [[nodiscard]] bool matches(std::string_view subject) const;
    /// Every match replaced; `\1` in `replacement` stands for the first group.
    [[nodiscard]] std::string replaceAll(std::string subject, std::string_view replacement) const;
    /// Throws UsageError if `replacement` refers to a group that the pattern lacks.
    void checkReplacement(std::string_view replacement) const;

    /// The named groups, in the order they open.
    [[nodiscard]] std::vector<std::string> groupNames() const;
    /// What each named group took from the first match; nothing if there is no match.
    [[nodiscard]] std::optional<std::vector<std::string>> capture(std::string_view subject) const;

    friend bool operator==(const Pattern &a, const Pattern &b) { return a.m_text == b.m_text; }

private:
    std::string m_text;
    std::shared_ptr<const re2::RE2> m_expression;
};

} // namespace warptally
