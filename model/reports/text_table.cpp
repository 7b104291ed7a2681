#include "model/reports/text_table.h"

#include "model/base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

namespace warptally {
namespace {

std::string formatCsvCell(const std::string &cell, bool isNumber)
{
    std::string text = escapeControlCharacters(cell);
    if (!isNumber && text.find_first_of("=+-@") == text.find_first_not_of(' ') && !text.empty() && !parseInteger(text))
        text.insert(0, 1, '\'');
    if (text.find_first_of("\",;") == std::string::npos)
        return text;
    return '"' + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
}

template <typename Cell>
std::string line(const TextTable &table, std::string_view open, std::string_view between, std::string_view close,
                 Cell cell)
{
    std::string text(open);
    for (std::size_t index = 0; index < table.columns.size(); ++index)
        text.append(index == 0 ? "" : between).append(cell(index, table.columns[index]));
    return text.append(close);
}

} // namespace

std::string toCsv(const TextTable &table)
{
    const auto csvLine = [&](auto cell) { return line(table, "", ",", "\n", cell); };
    std::string text =
        csvLine([](std::size_t, const TableColumn &column) { return formatCsvCell(column.title, false); });
    for (const auto &row : table.rows)
        text += csvLine(
            [&](std::size_t index, const TableColumn &column) { return formatCsvCell(row[index], column.isNumber); });
    return text;
}

std::string toMarkdown(const TextTable &table)
{
    const auto formatMarkdownLine = [&](auto cell) { return line(table, "| ", " | ", " |\n", cell); };
    std::string text =
        formatMarkdownLine([](std::size_t, const TableColumn &column) { return escapeMarkdown(column.title); });
    text += formatMarkdownLine([](std::size_t, const TableColumn &column) { return column.isNumber ? "---:" : "---"; });
    for (const auto &row : table.rows)
        text += formatMarkdownLine([&](std::size_t index, const TableColumn &) { return escapeMarkdown(row[index]); });
    return text;
}

std::string escapeMarkdown(std::string_view text)
{
    const std::string plain = escapeControlCharacters(text);
    std::string escaped;
    for (std::size_t index = 0; index < plain.size(); ++index) {
        const char c = plain[index];
        // An underscore inside a word marks nothing, and kernel names are full of them.
        const bool insideWord = index > 0 && index + 1 < plain.size() && absl::ascii_isalnum(plain[index - 1]) &&
                                absl::ascii_isalnum(plain[index + 1]);
        if (c == '<' || c == '>' || c == '&') {
            escaped += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
            continue;
        }
        if (std::string_view(R"(\`*[]|~$)").contains(c) || (c == '_' && !insideWord))
            escaped += '\\';
        escaped += c;
    }
    return escaped;
}

} // namespace warptally
