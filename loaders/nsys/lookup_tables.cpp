#include "loaders/nsys/lookup_tables.h"

#include <algorithm>

namespace warptally::nsys {

LookupTables::LookupTables(const Database &database)
{
    for (Rows rows = database.select("StringIds", "id! value!"); rows.next();)
        m_texts.emplace(rows.integer(0), rows.text(1));
    for (Rows rows =
             database.select("CUPTI_ACTIVITY_KIND_CUDA_EVENT", "globalPid eventId correlationId streamId eventSyncId");
         rows.next();) {
        m_records.push_back(
            {{getProcess(rows.integer(0)), rows.integer(1), rows.integer(2)}, rows.integer(3), rows.optional(4)});
    }
    std::ranges::sort(m_records, {}, &Record::eventAndCorrelation);
}

std::string LookupTables::text(std::int64_t id) const
{
    const auto found = m_texts.find(id);
    return found == m_texts.end() ? "[name " + std::to_string(id) + " is missing]" : found->second;
}

std::string LookupTables::domainName(const Database &database, ProcessId process, std::int64_t domain) const
{
    const std::scoped_lock lock(m_domainLock);
    if (!m_domains) {
        m_domains.emplace();
        for (Rows rows = database.select("NVTX_EVENTS", "globalTid domainId text textId", {}, "eventType = 75");
             rows.next();) {
            (*m_domains)[{getProcess(rows.integer(0)), rows.integer(1)}] =
                rows.isNull(2) ? text(rows.integer(3)) : std::string(rows.text(2));
        }
    }
    const auto found = m_domains->find({process, domain});
    return found == m_domains->end() ? std::string() : found->second;
}

LookupTables::EventRecord LookupTables::getRecord(ProcessId process, std::int64_t event,
                                                  std::optional<std::int64_t> syncId, std::int64_t correlation) const
{
    // Correlation ids grow with time, so this is the event's latest record before the wait.
    const auto after =
        std::ranges::lower_bound(m_records, std::tuple(process, event, correlation), {}, &Record::eventAndCorrelation);
    if (after == m_records.begin())
        return {};
    const Record &record = *std::prev(after);
    const auto &[itsProcess, itsEvent, itsCorrelation] = record.eventAndCorrelation;
    if (itsProcess != process || itsEvent != event || (syncId && record.syncId && syncId != record.syncId))
        return {};
    return {record.stream, itsCorrelation};
}

} // namespace warptally::nsys
