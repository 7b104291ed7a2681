#include "loaders/json/trace_reader.h"

#include "loaders/json/batch_merger.h"
#include "loaders/json/block.h"
#include "loaders/json/document_reader.h"
#include "loaders/json/metadata.h"
#include "model/base/text.h"

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <format>

namespace warptally {
namespace {

constexpr std::int64_t maxEvents = 2'000'000'000;
constexpr std::int64_t maxThreads = 1'000'000;

/// All that one block needs on its way through the pipeline. It is reused for every n-th block.
struct Slot {
    Block block;
    EventScanner scanner;
    EventBatch batch;
    BatchMerger merger;
    bool isRead = false;
    /// Damage tends to run through a file, and a block that has some is quicker to read in pieces.
    bool expectsDamage = false;
};

/// Blocks are cut at a guessed event boundary and parsed in parallel. They are then taken in order: a block that
/// began at a true boundary and could be read whole proves its own cut, and any other goes to the document's reader.
class TraceReader
{
public:
    TraceReader(ByteStream &stream, const Progress &progress, std::size_t blockBytes)
        : m_stream(stream), m_splitter(m_stream, blockBytes), m_progress(progress),
          m_document([this](std::string_view key, std::string_view json) { readMetadata(key, json, m_file); })
    {
    }

    ParsedProcess read() &&
    {
        // Inflating is serial, and cannot feed more parsers than this.
        constexpr int maxBlocks = 8;
        m_slots.resize(std::min(tbb::this_task_arena::max_concurrency() + 1, maxBlocks));
        using tbb::filter_mode;
        tbb::parallel_pipeline(
            m_slots.size(),
            tbb::make_filter<void, Slot *>(filter_mode::serial_in_order, [this](auto &flow) { return fill(flow); }) &
                tbb::make_filter<Slot *, Slot *>(filter_mode::parallel, [this](Slot *slot) { return parse(slot); }) &
                tbb::make_filter<Slot *, void>(filter_mode::serial_in_order, [this](Slot *slot) { take(*slot); }));
        m_progress.throwIfCancelled();
        if (!m_stopped)
            feed(*m_slots.front(), {}, true);
        m_slots.clear();
        conclude();
        pairBeginEndEvents(std::move(m_beginEndEvents), m_file.builder);
        return std::move(m_file);
    }

private:
    Slot *fill(tbb::flow_control &flow)
    {
        std::unique_ptr<Slot> &slot = m_slots[m_blockCount++ % m_slots.size()];
        if (!slot)
            slot = std::make_unique<Slot>();
        if (m_stopped || m_progress.cancelled || !m_splitter.next(slot->block))
            flow.stop();
        return slot.get();
    }

    Slot *parse(Slot *slot)
    {
        slot->batch.clear();
        slot->isRead = !slot->expectsDamage && slot->block.addBrackets([&](std::string_view array) {
            return slot->scanner.parser.parse(array, slot->batch, !m_sawCorrelation);
        });
        if (!slot->isRead && Lookahead(slot->block.text()).eventStartsAt(0)) {
            const auto [stop, length] = slot->scanner.scan(slot->block.text(), false, slot->batch, !m_sawCorrelation);
            slot->isRead = stop == EventScanner::Stop::BetweenEvents;
        }
        slot->expectsDamage = slot->isRead && slot->batch.repaired > 1;
        return slot;
    }

    void take(Slot &slot)
    {
        if (m_stopped)
            return;
        if (slot.isRead && m_document.isBetweenEvents())
            merge(slot);
        else
            feed(slot, slot.block.text(), false);
    }

    void feed(Slot &slot, std::string_view text, bool isLast)
    {
        slot.batch.clear();
        m_stopped = !m_document.feed(text, isLast, slot.batch, !m_sawCorrelation);
        merge(slot);
    }

    void merge(Slot &slot)
    {
        const EventBatch &batch = slot.batch;
        RankHealth &health = m_file.builder.rank.health;
        if (health.unreadable == 0 && batch.unreadable > 0)
            m_beforeUnreadable = static_cast<std::int64_t>(m_file.source.events + batch.beforeUnreadable);
        health.unreadable += batch.unreadable;
        health.repaired += batch.repaired;
        m_file.source.events += batch.elements;
        m_hasEvents = m_hasEvents || !batch.events.empty();
        slot.merger.merge(batch, m_file.builder, m_beginEndEvents, m_sawCorrelation);
        if (m_file.source.events > maxEvents)
            throw InputError(std::format("it has more events than the limit of {}", groupDigits(maxEvents)));
        if (m_file.builder.rank.threads.size() > maxThreads)
            throw InputError(std::format("it has more threads than the limit of {}", groupDigits(maxThreads)));
        // Any other large JSON in a directory of traces would be read to its end.
        constexpr std::int64_t enoughToTell = 1000;
        if (!m_hasEvents && m_document.rootIsArray() && health.unreadable + m_file.source.events > enoughToTell)
            m_stopped = true;
    }

    [[nodiscard]] std::string errorMessage() const
    {
        std::vector<std::string> causes;
        if (const std::int64_t count = m_file.builder.rank.health.unreadable; count > 0) {
            causes.push_back(std::format("the JSON is damaged beyond repair in {}, {}{}", formatCount(count, "place"),
                                         count == 1 ? "" : "first ",
                                         m_beforeUnreadable == 0 ? "before any event"
                                                                 : "after event " + groupDigits(m_beforeUnreadable)));
        }
        if (!m_stream.errorMessage().empty() && !m_document.metLimit())
            causes.push_back(m_stream.errorMessage());
        else if (!m_document.errorMessage().empty())
            causes.push_back(m_document.errorMessage());
        return joinText(causes, "; ");
    }

    void conclude()
    {
        std::string &said = m_file.source.errorMessage;
        if (said.empty())
            said = errorMessage();
        if (m_hasEvents)
            return;
        if (m_document.metLimit() || !m_stream.errorMessage().empty())
            throw InputError(said);
        if (m_document.rootIsArray())
            throw NotATrace("it is JSON, but not an array of trace events");
        if (!m_document.foundEvents() && (said.empty() || !m_document.hasTraceKeys()))
            throw NotATrace("it is JSON, but has no \"traceEvents\" array");
        if (!said.empty())
            throw InputError(said);
    }

    ByteStream &m_stream;
    BlockSplitter m_splitter;
    const Progress &m_progress;
    DocumentReader m_document;
    ParsedProcess m_file;
    BeginEndEvents m_beginEndEvents;
    std::vector<std::unique_ptr<Slot>> m_slots;
    std::size_t m_blockCount = 0;
    std::atomic<bool> m_stopped = false;
    std::atomic<bool> m_sawCorrelation = false;
    std::int64_t m_beforeUnreadable = 0;
    bool m_hasEvents = false;
};

} // namespace

ParsedProcess readTraceEvents(ByteStream &stream, const Progress &progress, std::size_t blockBytes)
{
    return TraceReader(stream, progress, blockBytes).read();
}

} // namespace warptally
