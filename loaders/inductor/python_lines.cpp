#include "loaders/inductor/python_lines.h"

#include <absl/strings/ascii.h>

namespace warptally {
namespace {

std::size_t lineEnd(std::string_view source, std::size_t from)
{
    return std::min(source.find('\n', from), source.size());
}

/// Appends the string that opens at `offset`, and returns where it ends.
std::size_t takeString(std::string_view source, std::size_t offset, std::string &text)
{
    const char quote = source[offset];
    const std::string triple(3, quote);
    const bool isTriple = source.substr(offset, 3) == triple;
    std::size_t end = offset + (isTriple ? 3 : 1);
    while (end < source.size() && (isTriple ? source[end] != quote || source.substr(end, 3) != triple
                                            : source[end] != quote && source[end] != '\n'))
        end += source[end] == '\\' ? 2 : 1;
    if (isTriple) {
        text += "''";
        return end + 3;
    }
    end += end < source.size() && source[end] == quote ? 1 : 0;
    text += source.substr(offset, end - offset);
    return end;
}

/// Appends the statement that begins at `offset`, and returns where it ends.
std::size_t takeStatement(std::string_view source, std::size_t offset, std::string &text)
{
    int depth = 0;
    while (offset < source.size()) {
        const char c = source[offset];
        // Generated code never goes on at the margin, so there a bracket left open cannot swallow the rest.
        if (c == '\n' && (depth <= 0 || (offset + 1 < source.size() && absl::ascii_isalpha(source[offset + 1]))))
            break;
        if (c == '#') {
            offset = lineEnd(source, offset);
        } else if (c == '"' || c == '\'') {
            offset = takeString(source, offset, text);
        } else {
            depth += int(c == '(' || c == '[' || c == '{') - int(c == ')' || c == ']' || c == '}');
            text += absl::ascii_isspace(c) ? ' ' : c;
            ++offset;
        }
    }
    return offset;
}

} // namespace

std::vector<PythonLine> splitPythonLines(std::string_view source)
{
    std::vector<PythonLine> lines;
    for (std::size_t offset = 0, lineNumber = 1; offset < source.size(); ++offset) {
        const std::size_t first = std::min(source.find_first_not_of(" \t", offset), source.size());
        PythonLine line{first - offset};
        if (source.substr(first).starts_with('#')) {
            offset = lineEnd(source, first);
            line.text = source.substr(first, offset - first);
        } else {
            offset = takeStatement(source, first, line.text);
        }
        line.firstLine = lineNumber;
        line.lastLine = lineNumber + std::ranges::count(source.substr(first, offset - first), '\n');
        lineNumber = line.lastLine + 1;
        absl::StripAsciiWhitespace(&line.text);
        if (!line.text.empty())
            lines.push_back(std::move(line));
    }
    return lines;
}

} // namespace warptally
