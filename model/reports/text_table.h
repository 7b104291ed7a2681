#pragma once

#include <string>
#include <vector>

namespace warptally {

struct TableColumn {
    std::string title;
    /// Its cells are ours, not the user's text, and line up on the right.
    bool isNumber = false;
};

struct TextTable {
    std::vector<TableColumn> columns;
    std::vector<std::vector<std::string>> rows;
};

/// RFC 4180. Text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string toCsv(const TextTable &table);

std::string toMarkdown(const TextTable &table);

/// `text` such that Markdown shows it as it is, on one line.
std::string escapeMarkdown(std::string_view text);

} // namespace warptally
