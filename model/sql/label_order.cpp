#include "model/sql/label_order.h"

#include <absl/container/flat_hash_map.h>

#include <map>

namespace warptally {
namespace {

/// Tells labels apart without reading their text. One text may have several.
std::pair<const void *, std::int64_t> getIdentity(const SqlField &label)
{
    if (const auto *text = std::get_if<std::string_view>(&label))
        return {text->empty() ? "" : text->data(), std::ssize(*text)};
    return {nullptr, std::get<std::int64_t>(label)};
}

} // namespace

void sortByLabel(std::vector<RowLocation> &locations, const SqlTable &table, const SqlTable::Column &column,
                 bool descending)
{
    std::map<SqlField, std::uint32_t> groups;
    absl::flat_hash_map<std::pair<const void *, std::int64_t>, std::uint32_t> known;
    std::vector<std::size_t> next;
    std::vector<std::uint32_t> getGroup(locations.size());
    for (std::size_t index = 0; index < locations.size(); ++index) {
        const SqlField label = column.read(table.parts[locations[index].part], locations[index].row);
        const auto [found, isNew] = known.try_emplace(getIdentity(label));
        if (isNew) {
            found->second = groups.try_emplace(label, groups.size()).first->second;
            next.resize(groups.size());
        }
        ++next[getGroup[index] = found->second];
    }

    std::size_t first = 0;
    for (const auto &[label, group] : groups) {
        const std::size_t size = next[group];
        next[group] = descending ? locations.size() - first - size : first;
        first += size;
    }
    std::vector<RowLocation> sorted(locations.size());
    for (std::size_t index = 0; index < locations.size(); ++index)
        sorted[next[getGroup[index]]++] = locations[index];
    locations = std::move(sorted);
}

} // namespace warptally
