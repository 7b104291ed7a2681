#pragma once

#include "model/config/recipe.h"
#include "model/table/activity_table.h"

#include <mutex>
#include <span>

namespace warptally {

inline constexpr std::string_view defaultRole = "all";
inline constexpr std::string_view otherFamily = "other";

bool matchesKernel(const FamilyRule &rule, std::string_view kernel, std::string_view op);

inline LabelId coalesce(LabelId first, LabelId other)
{
    return first != LabelId{} ? first : other;
}

/// What all ranks share while they are attributed side by side: the labels, and the rules that make them.
class Labeller
{
public:
    Labeller(ActivityTable &activityTable, const Rules &rules, std::span<const FamilyRule> builtInFamilies);

    LabelId label(std::string_view text);
    std::string text(LabelId label);
    /// The first family whose rule matches.
    LabelId family(LabelId kernel, LabelId op);
    /// By the kernel's name alone, whatever the recipe says.
    [[nodiscard]] std::string getBuiltInFamily(std::string_view kernel) const;
    LabelId getBuiltInFamily(LabelId kernel, LabelId op);
    /// A component without a name is not added.
    PathId appendPath(PathId parent, PathComponent component);
    /// `text` after the recipe's folds.
    [[nodiscard]] std::string fold(std::string text) const;

    /// A range's name in a unit.
    LabelId getRangeTitle(const std::string &name);
    /// `TITLE: OP`, or whichever of the two there is.
    LabelId unit(LabelId title, LabelId op);

    [[nodiscard]] const Rules &rules() const { return m_rules; }
    [[nodiscard]] const ActivityTable &activityTable() const { return m_activityTable; }

private:
    ActivityTable &m_activityTable;
    const Rules &m_rules;
    std::vector<FamilyRule> m_familyRules;
    std::mutex m_mutex;
    absl::flat_hash_map<std::pair<LabelId, LabelId>, LabelId> m_families;
};

} // namespace warptally
