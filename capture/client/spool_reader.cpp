#include "capture/client/spool_reader.h"

#include "model/attribution/python_stacks.h"
#include "model/base/demangle.h"
#include "model/base/errors.h"
#include "model/trace/names.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace warptally::capture {
namespace {

/// Takes a record off the front of `bytes`.
template <typename Record>
Record front(std::string_view &bytes)
{
    if (bytes.size() < sizeof(Record))
        throw InputError("its spool holds a record that is too short");
    Record record;
    bytes.copy(reinterpret_cast<char *>(&record), sizeof record);
    bytes.remove_prefix(sizeof record);
    return record;
}

template <typename Item>
std::int64_t getBytes(const std::vector<Item> &items)
{
    return std::ssize(items) * static_cast<std::int64_t>(sizeof(Item));
}

} // namespace

SpoolReader::SpoolReader(wire::Descriptor spool, const std::optional<RangeWindow> &rangeWindow)
    : m_spool(std::move(spool)), m_counter(rangeWindow ? std::make_unique<RangeCounter>(*rangeWindow) : nullptr),
      m_pool(std::make_shared<absl::node_hash_set<std::string>>())
{
    m_window.pool = m_pool;
}

bool SpoolReader::read()
{
    struct stat file = {};
    if (::fstat(m_spool.number(), &file) != 0 || file.st_size <= m_bytesRead)
        return false;
    const std::size_t kept = m_unparsed.size();
    m_unparsed.resize(kept + (file.st_size - m_bytesRead));
    const ssize_t added = std::max<ssize_t>(::read(m_spool.number(), &m_unparsed[kept], m_unparsed.size() - kept), 0);
    m_unparsed.resize(kept + added);
    m_bytesRead += added;
    ::fallocate(m_spool.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, m_bytesRead);

    const auto batch = std::make_shared<Batch>();
    m_window.batches.push_back(batch);
    std::string_view rest = m_unparsed;
    while (rest.size() >= sizeof(wire::Header)) {
        std::string_view body = rest;
        const auto header = front<wire::Header>(body);
        if (body.size() < header.size)
            break;
        take(header.kind, body.substr(0, header.size), *batch);
        rest = body.substr(header.size);
    }
    m_unparsed.erase(0, m_unparsed.size() - rest.size());
    batch->reached = m_timeline.reached;
    batch->activities.shrink_to_fit();
    batch->calls.shrink_to_fit();
    batch->ranges.shrink_to_fit();
    return added > 0;
}

void SpoolReader::take(wire::Kind kind, std::string_view bytes, Batch &batch)
{
    using wire::Kind;
    switch (kind) {
    case Kind::Began:
        m_timeline.began = m_timeline.reached = front<wire::Began>(bytes).time;
        return;
    case Kind::Text:
        if (static_cast<std::size_t>(front<wire::Text>(bytes).id) != m_window.texts.size())
            throw InputError("its spool holds a text out of order");
        m_window.texts.push_back(intern(demangle(bytes)));
        return;
    case Kind::Device: {
        const auto device = front<wire::Device>(bytes);
        m_window.devices[device.id] = device;
        return;
    }
    case Kind::Activity:
        return takeActivity(front<wire::Activity>(bytes), batch);
    case Kind::Call:
        return takeCall(front<wire::Call>(bytes), batch);
    case Kind::RangeOpened: {
        const auto opened = front<wire::RangeOpened>(bytes);
        const HostRange &range = m_openRanges[opened.id] =
            makeRangeFrom({opened.time, maxTimestamp}, opened.thread, bytes);
        if (m_counter)
            m_counter->opened(opened.id, opened.time, range.label.name);
        return;
    }
    case Kind::RangeClosed: {
        const auto closed = front<wire::RangeClosed>(bytes);
        if (auto open = m_openRanges.extract(closed.id))
            batch.ranges.emplace_back(open.mapped()).span.end = closed.time;
        if (m_counter)
            m_counter->closed(closed.id, closed.time);
        return;
    }
    case Kind::Mark: {
        const auto mark = front<wire::Mark>(bytes);
        return batch.marks.push_back(makeRangeFrom({mark.time, mark.time}, mark.thread, bytes));
    }
    case Kind::ThreadName: {
        const std::uint64_t thread = front<wire::ThreadName>(bytes).thread;
        m_window.threadNames[thread] = bytes;
        return;
    }
    case Kind::GraphNode: {
        const auto node = front<wire::GraphNode>(bytes);
        checkText(std::max(node.ownRanges, node.mainThreadRanges));
        checkStack(node.stack);
        return m_window.graphNodes.push_back(node);
    }
    case Kind::StackFrame:
        return takeFrame(front<wire::StackFrame>(bytes));
    case Kind::ModuleName: {
        const wire::ModuleId id = front<wire::ModuleName>(bytes).id;
        m_window.moduleNames[id] = intern(std::string(modulePrefix).append(bytes));
        return;
    }
    case Kind::Progress: {
        const auto progress = front<wire::Progress>(bytes);
        m_timeline.reached = progress.time;
        m_window.losses = progress.losses;
        return;
    }
    case Kind::Stopping: {
        const auto stopping = front<wire::Stopping>(bytes);
        return takeStopping(stopping, bytes);
    }
    case Kind::Disabled:
        m_timeline.disabled = front<wire::Disabled>(bytes).time;
        return;
    case Kind::Ended:
        m_window.losses = front<wire::Ended>(bytes).losses;
        m_timeline.hasEnded = true;
        return;
    }
    throw InputError("its spool holds a record of an unknown kind");
}

void SpoolReader::takeActivity(wire::Activity activity, Batch &batch)
{
    checkText(activity.name);
    const bool isTimed = activity.start != 0 && activity.end != 0;
    if (m_timeline.disabled && (!isTimed || activity.end > *m_timeline.disabled))
        return batch.unfinished.push_back(activity.correlation);
    if (!isPlausible({activity.start, activity.end})) {
        m_window.implausibleTimes += isTimed;
        activity.start = activity.end = 0;
    }
    batch.activities.push_back(activity);
}

void SpoolReader::takeCall(const wire::Call &call, Batch &batch)
{
    checkText(call.name);
    checkStack(call.stack);
    if (isPlausible({call.start, call.end}))
        batch.calls.push_back(call);
    else // A call that was under way at either edge of tracing has only one time.
        m_window.implausibleTimes += call.start != 0 && call.end != 0;
}

void SpoolReader::takeFrame(const wire::StackFrame &record)
{
    checkText(std::max(record.file, record.function));
    checkStack(record.parent);
    const std::string_view file = m_window.text(record.file);
    const std::string_view function = m_window.text(record.function);
    const PythonFrame &parent = m_window.frames.at(record.parent);
    PythonFrame frame{record.parent, {}, record.module, parent.callSite, parent.callSiteOp};
    if (const CallSite *site = m_wrappers.findCallSite(file, function, record.line)) {
        frame.callSite = intern(site->unit);
        frame.callSiteOp = intern(site->op);
    } else if (record.line > 0 && isUserPythonFile(file)) {
        frame.name = intern(std::format("{}({}): {}", file, record.line, function));
    }
    m_window.frames.try_emplace(record.id, frame);
}

void SpoolReader::takeStopping(const wire::Stopping &stopping, std::string_view explanation)
{
    using Cause = wire::Stopping::Cause;
    using EndReason = RankCapture::Ending;
    m_timeline.stopped = stopping.time;
    m_window.explanation = explanation;
    m_window.ending = stopping.cause == Cause::Request     ? EndReason::Request
                      : stopping.cause == Cause::Exit      ? EndReason::Exit
                      : stopping.cause == Cause::MemoryCap ? EndReason::MemoryCap
                                                           : EndReason::CuptiFailure;
}

HostRange SpoolReader::makeRangeFrom(TimeRange span, std::uint64_t thread, std::string_view label)
{
    const std::string_view domain = label.substr(0, label.find('\0'));
    HostRange range{.span = span,
                    .label = readNvtxLabel(label.substr(std::min(domain.size() + 1, label.size()))),
                    .domain = intern(domain),
                    .thread = static_cast<std::uint32_t>(thread)};
    range.label.name = intern(range.label.name);
    range.label.sizes = intern(range.label.sizes);
    return range;
}

std::string_view SpoolReader::intern(std::string_view text)
{
    if (text.empty())
        return {};
    if (const auto known = m_pool->find(absl::string_view(text.data(), text.size())); known != m_pool->end())
        return *known;
    m_poolBytes += std::ssize(text) + static_cast<std::int64_t>(sizeof(std::string));
    return *m_pool->emplace(text).first;
}

void SpoolReader::checkText(wire::TextId id) const
{
    if (static_cast<std::size_t>(id) >= m_window.texts.size())
        throw InputError("its spool names a text that it does not hold");
}

void SpoolReader::checkStack(wire::StackId id) const
{
    if (!m_window.frames.contains(id))
        throw InputError("its spool names a Python stack that it does not hold");
}

// A record of a layout that the agent does not know, or on another profiler's clock, lies nowhere near the window.
bool SpoolReader::isPlausible(TimeRange span) const
{
    constexpr Ns margin = 24 * hour;
    return span.start <= span.end && span.start > m_timeline.began.value_or(0) - margin &&
           span.end < m_timeline.reached + margin;
}

std::int64_t SpoolReader::keptBytes() const
{
    std::int64_t bytes = m_poolBytes;
    for (const auto &batch : m_window.batches)
        bytes +=
            getBytes(batch->activities) + getBytes(batch->calls) + getBytes(batch->ranges) + getBytes(batch->marks);
    return bytes;
}

RankCapture SpoolReader::snapshot() const
{
    RankCapture window = m_window;
    // In order of opening, which decides between ranges that are clipped to the same span.
    for (const auto &[id, range] : std::map(m_openRanges.begin(), m_openRanges.end()))
        window.openRanges.push_back(range);
    return window;
}

} // namespace warptally::capture
