#include "model/analysis/ledger/partial_ledger.h"

namespace warptally {
namespace {

using Entry = WindowedPivot::Entry;

/// Adds one part's tables to another's, whose labels and signature tables have other numbers.
class AggregateMerger
{
public:
    AggregateMerger(PartialLedger &into, const PartialLedger &from)
        : m_into(into), m_from(from), m_labels(from.labels.size())
    {
        for (const GraphSignatureTable &signatureTable : from.signatureTables) {
            signatureTables.push_back(std::ranges::find(into.signatureTables, signatureTable) -
                                      into.signatureTables.begin());
            if (signatureTables.back() == into.signatureTables.size())
                into.signatureTables.push_back(signatureTable);
        }
    }

    void add(std::map<std::string, PartialLedger::Set> &into, const std::map<std::string, PartialLedger::Set> &from)
    {
        for (const auto &[name, more] : from) {
            PartialLedger::Set &set = into[name];
            set.markers += more.markers;
            add(set.ledger, more.ledger);
            for (const auto &[pivot, table] : more.pivots)
                add(set.pivots[pivot], table);
            for (const auto &[key, time] : more.times)
                set.times[key] += time;
            addSteps(set.steps, more.steps);
            set.nonSplittableSteps.insert(more.nonSplittableSteps.begin(), more.nonSplittableSteps.end());
        }
    }

    /// Ours for each of theirs.
    std::vector<std::uint32_t> signatureTables;

private:
    LabelId translate(LabelId label)
    {
        std::optional<LabelId> &ours = m_labels[label];
        if (ours)
            return *ours;
        ours = m_into.labels.intern(m_from.labels[label]);
        if (const auto key = m_from.unitKeys.find(label); key != m_from.unitKeys.end())
            m_into.unitKeys[*ours] = {key->second.graphPosition, translate(key->second.name)};
        return *ours;
    }

    void add(PartialLedger::Table &into, const PartialLedger::Table &from)
    {
        if (from.keys.rows.empty())
            return;
        into.by = from.by;
        std::vector<std::uint32_t> slots;
        slots.reserve(from.keys.rows.size());
        PivotKey key;
        for (const PivotRow &row : from.keys.rows) {
            key = row.key;
            for (std::size_t index = 0; index < from.by.size(); ++index)
                key[index] =
                    from.by[index] == getDescriptor(Dimension::Window).name ? key[index] : translate(key[index]);
            key.back() = static_cast<LabelId>(signatureTables[indexOf(key.back())]);
            slots.push_back(into.keys.findOrInsertIndex(key));
        }
        into.steps.resize(std::max(into.steps.size(), from.steps.size()));
        for (std::size_t step = 0; step < from.steps.size(); ++step) {
            std::vector<Entry> &entries = into.steps[step];
            const auto known = std::ssize(entries);
            // Ranks mostly run the same things in the same order, so the next key is tried before any search.
            std::ptrdiff_t next = 0;
            for (const Entry &entry : from.steps[step]) {
                const std::uint32_t slot = slots[entry.key];
                if (next >= known || entries[next].key != slot)
                    next = std::ranges::lower_bound(entries.begin(), entries.begin() + known, slot, {}, &Entry::key) -
                           entries.begin();
                if (next < known && entries[next].key == slot)
                    entries[next++].total += entry.total;
                else
                    entries.push_back({slot, entry.total});
            }
            if (std::ssize(entries) > known)
                compact(entries);
        }
    }

    PartialLedger &m_into;
    const PartialLedger &m_from;
    IdVector<LabelId, std::optional<LabelId>> m_labels;
};

auto getBusiestOrder(const PartialLedger::RankMetadata &rank)
{
    return std::pair(rank.health.activities, -std::int64_t{rank.number});
}

} // namespace

void compact(std::vector<Entry> &entries)
{
    if (!std::ranges::is_sorted(entries, {}, &Entry::key))
        std::ranges::sort(entries, {}, &Entry::key);
    std::size_t kept = 0;
    for (const Entry &entry : entries) {
        if (kept > 0 && entries[kept - 1].key == entry.key)
            entries[kept - 1].total += entry.total;
        else
            entries[kept++] = entry;
    }
    entries.resize(kept);
    entries.shrink_to_fit();
}

void PartialLedger::add(const PartialLedger &other)
{
    if (ranks.empty())
        evidenceWarnings = other.evidenceWarnings;
    std::erase_if(evidenceWarnings,
                  [&](const std::string &warning) { return !std::ranges::contains(other.evidenceWarnings, warning); });
    const bool isBusier = ranks.empty() || getBusiestOrder(other.ranks.front()) > getBusiestOrder(ranks.front());
    if (isBusier)
        stepSource = other.stepSource;
    AggregateMerger merger(*this, other);
    const std::size_t first = ranks.size();
    for (const RankMetadata &rank : other.ranks)
        ranks.emplace_back(rank).signatureTable = merger.signatureTables[rank.signatureTable];
    if (isBusier)
        std::swap(ranks.front(), ranks[first]);

    std::ranges::copy(other.metadata.sources, std::back_inserter(metadata.sources));
    std::ranges::copy(other.metadata.notes, std::back_inserter(metadata.notes));
    if (other.metadata.sessionStart)
        metadata.sessionStart = std::min(*other.metadata.sessionStart, metadata.sessionStart.value_or(maxTimestamp));
    whole.extendTo(other.whole);
    if (other.roles.size() > roles.size())
        roles = other.roles;
    merger.add(sets, other.sets);
    merger.add(candidates, other.candidates);
}

} // namespace warptally
