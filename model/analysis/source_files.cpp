#include "model/analysis/source_files.h"

#include "model/base/text.h"

namespace warptally {

SourceLocation parseSourceLocation(std::string_view source)
{
    const std::size_t colon = source.rfind(':');
    const auto line = colon == std::string_view::npos ? std::nullopt : parseInteger(source.substr(colon + 1));
    if (!line || *line < 1 || !std::in_range<int>(*line))
        return {std::string(source)};
    return {std::string(source.substr(0, colon)), static_cast<int>(*line)};
}

std::optional<std::filesystem::path> findSourceFile(const std::filesystem::path &file, const Paths &roots)
{
    std::error_code error;
    if (std::filesystem::is_regular_file(file, error))
        return file;
    const std::filesystem::path relative = file.relative_path();
    for (auto first = relative.begin(); first != relative.end(); ++first) {
        for (const std::filesystem::path &root : roots) {
            std::filesystem::path candidate = std::ranges::fold_left(first, relative.end(), root, std::divides());
            if (std::filesystem::is_regular_file(candidate, error))
                return candidate;
        }
    }
    return std::nullopt;
}

std::map<int, Total> sumBySourceLine(const ResolvedFilter &filter, const std::string &file)
{
    std::map<int, Total> totals;
    for (const PivotRow &row :
         computeUnsortedPivot(filter.activityTable, filter.windows, {Dimension::Source}, filter.where)) {
        if (const SourceLocation location = parseSourceLocation(filter.activityTable.labels[row.key.front()]);
            location.file == file)
            totals[location.line] += row.total;
    }
    return totals;
}

} // namespace warptally
