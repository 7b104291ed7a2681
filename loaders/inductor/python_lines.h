#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warptally {

/// A statement, which may span lines, or a line that is only a comment.
struct PythonLine {
    std::size_t indent = 0;
    /// On one line, without its trailing comment. A triple-quoted string is reduced to `''`.
    std::string text;
    /// In the source, from 1.
    std::size_t firstLine = 0;
    std::size_t lastLine = 0;
};

/// Leaves out blank lines. Any text is accepted: what is no Python gives lines that mean nothing.
std::vector<PythonLine> splitPythonLines(std::string_view source);

} // namespace warptally
