#include "model/base/pattern.h"

#include "model/base/errors.h"

#include <re2/re2.h>

#include <format>

namespace warptally {
namespace {

/// RE2 before 2023 knows named groups only as `(?P<name>`.
std::string toPythonGroupSyntax(std::string_view text)
{
    std::string result;
    bool inClass = false;
    for (std::size_t offset = 0; offset < text.size(); ++offset) {
        const std::string_view rest = text.substr(offset);
        if (rest.starts_with('\\')) {
            result += text.substr(offset++, 2);
        } else if (!inClass && rest.starts_with("(?<") && !rest.starts_with("(?<=") && !rest.starts_with("(?<!")) {
            result += "(?P";
            ++offset;
        } else {
            inClass = rest.front() == '[' || (inClass && rest.front() != ']');
            result += rest.front();
        }
    }
    return result;
}

} // namespace

Pattern::Pattern(std::string text)
    : m_text(std::move(text)), m_expression(std::make_shared<RE2>(toPythonGroupSyntax(m_text), RE2::Quiet))
{
    if (!m_expression->ok())
        throw UsageError(std::format("'{}' is not a valid pattern: {}", m_text, m_expression->error()));
}

std::string Pattern::escape(std::string_view text)
{
    // RE2::QuoteMeta also escapes spaces and colons, which makes a saved recipe hard to read.
    constexpr std::string_view special = R"(\.+*?()|[]{}^$)";
    std::string escaped;
    for (const char c : text) {
        if (special.contains(c))
            escaped += '\\';
        escaped += c;
    }
    return escaped;
}

bool Pattern::matches(std::string_view subject) const
{
    return RE2::PartialMatch(subject, *m_expression);
}

std::string Pattern::replaceAll(std::string subject, std::string_view replacement) const
{
    RE2::GlobalReplace(&subject, *m_expression, replacement);
    return subject;
}

void Pattern::checkReplacement(std::string_view replacement) const
{
    if (std::string reason; !m_expression->CheckRewriteString(replacement, &reason))
        throw UsageError(std::format("'{}' cannot replace '{}': {}", replacement, m_text, reason));
}

std::vector<std::string> Pattern::groupNames() const
{
    std::vector<std::string> names;
    for (const auto &[number, name] : m_expression->CapturingGroupNames())
        names.push_back(name);
    return names;
}

std::optional<std::vector<std::string>> Pattern::capture(std::string_view subject) const
{
    std::vector<re2::StringPiece> groups(m_expression->NumberOfCapturingGroups() + 1);
    if (!m_expression->Match(subject, 0, subject.size(), RE2::UNANCHORED, groups.data(),
                             static_cast<int>(groups.size())))
        return std::nullopt;
    std::vector<std::string> values;
    for (const auto &[number, name] : m_expression->CapturingGroupNames())
        values.emplace_back(groups[number]);
    return values;
}

} // namespace warptally
