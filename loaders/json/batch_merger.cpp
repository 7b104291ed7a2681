#include "loaders/json/batch_merger.h"

#include "loaders/io/kineto.h"
#include "model/trace/nvtx_label.h"

namespace warptally {
namespace {

std::pair<std::string_view, std::string_view> splitKey(std::string_view key)
{
    const std::size_t cut = key.find('\0');
    return {key.substr(0, cut), key.substr(cut + 1)};
}

} // namespace

void BatchMerger::merge(const EventBatch &batch, RankBuilder &builder, BeginEndEvents &beginEndEvents,
                        std::atomic<bool> &sawCorrelation)
{
    m_batch = &batch;
    m_builder = &builder;
    m_beginEndEvents = &beginEndEvents;
    m_sawCorrelation = sawCorrelation;
    m_threads.resize(batch.threads.size());
    m_types.resize(batch.types.size());
    m_templates.resize(batch.templates.size());

    auto &blocks = builder.rank.arguments.numberBlocks;
    const auto block = static_cast<std::uint32_t>(blocks.size());
    blocks.push_back(batch.numbers);
    for (const ParsedEvent &event : batch.events) {
        switch (event.phase) {
        case 'X':
        case 'i':
        case 'I':
        case 'R':
        case 'n':
        case 'C':
            addSlice(event, {block, event.numbersOffset});
            break;
        case 's':
        case 't':
        case 'f':
            addFlow(event);
            break;
        case 'M':
            addName(event, {block, event.numbersOffset});
            break;
        case 'B':
        case 'E':
        case 'b':
        case 'e':
        case 'S':
        case 'F':
            addBeginEndEvent(event, {block, event.numbersOffset});
            break;
        default:
            break;
        }
    }
    if (m_sawCorrelation && !sawCorrelation.exchange(true))
        builder.launchFlows = {};
}

BatchMerger::LocalThread &BatchMerger::getThread(const ParsedEvent &event)
{
    std::optional<LocalThread> &thread = m_threads[event.thread];
    if (!thread) {
        const auto [pid, tid] = splitKey(m_batch->threads[event.thread]);
        thread = {m_builder->findOrAddThread(kineto::threadId(pid), kineto::threadId(tid))};
    }
    return *thread;
}

/// Async slices belong to no thread, so each category of a process gets a lane.
ThreadId BatchMerger::getAsyncLane(const ParsedEvent &event)
{
    const std::string pid = m_builder->rank.threads[getThread(event).id].pid;
    const std::string &category = getLocalType(event).category;
    return m_builder->findOrAddThread(pid, category.empty() ? "async" : "async " + category);
}

BatchMerger::LocalType &BatchMerger::getLocalType(const ParsedEvent &event)
{
    std::unique_ptr<LocalType> &type = m_types[event.type];
    if (!type) {
        const auto [category, nameAndId] = splitKey(m_batch->types[event.type]);
        std::string name(nameAndId);
        std::ranges::replace(name, '\0', ' ');
        type = std::make_unique<LocalType>(LocalType{unescapeJson(category), unescapeJson(name)});
    }
    return *type;
}

TypeId BatchMerger::getType(const ParsedEvent &event)
{
    LocalType &type = getLocalType(event);
    constexpr std::array kinds{SliceKind::Other, SliceKind::Instant, SliceKind::Counter, SliceKind::Other};
    const char phase = event.phase;
    const std::size_t way = phase == 'X' || phase == 'B' || phase == 'E'                   ? 0
                            : phase == 'C'                                                 ? 2
                            : phase == 'b' || phase == 'e' || phase == 'S' || phase == 'F' ? 3
                                                                                           : 1;
    std::optional<TypeId> &id = type.ids[way];
    if (!id) {
        const SliceKind kind = way == 0 ? kineto::getSliceKind(type.category, type.name) : kinds[way];
        id = m_builder->findOrAddType(stripNvtxSuffixes({type.name, type.category, kind}));
        m_builder->countersOnly = m_builder->countersOnly || type.category == kineto::counterRangeCategory;
    }
    return *id;
}

ArgumentTemplateId BatchMerger::getTemplate(const ParsedEvent &event)
{
    std::optional<ArgumentTemplateId> &argumentTemplate = m_templates[event.argumentTemplate];
    if (!argumentTemplate)
        argumentTemplate = m_builder->rank.arguments.templates.intern(m_batch->templates[event.argumentTemplate]);
    return *argumentTemplate;
}

void BatchMerger::addSlice(const ParsedEvent &event, ArgumentOffset argumentOffset)
{
    const TypeId type = getType(event);
    const SliceKind kind = m_builder->rank.types[type].kind;
    const Ns duration = event.phase == 'X' ? event.duration : 0;
    m_sawCorrelation = m_sawCorrelation || (isActivity(kind) && event.correlation != CorrelationId::None);
    // Chrome writes a slice that had not ended so.
    if (duration == stillOpen && !hasCorrelations(kind) && !isActivity(kind) && event.start != missingTime) {
        m_beginEndEvents->neverEnding.push_back(
            {event.start, getThread(event).id, type, getTemplate(event), argumentOffset});
        return;
    }
    if (!m_builder->validateTimestamps(kind, event.start, duration, event.correlation))
        return;
    if (event.phase == 'n') {
        m_builder->addSlice(m_builder->findOrAddTrack(getAsyncLane(event), kind), {event.start, event.start}, type,
                            getTemplate(event), argumentOffset, CorrelationId::None);
        return;
    }

    LocalThread &thread = getThread(event);
    std::optional<TrackId> &id = thread.tracks[indexOf(kind)];
    if (!id)
        id = m_builder->findOrAddTrack(thread.id, kind);
    m_builder->addSlice(*id, {event.start, event.start + duration}, type, getTemplate(event), argumentOffset,
                        kind == SliceKind::Operator ? event.autograd : event.correlation);
}

void BatchMerger::addBeginEndEvent(const ParsedEvent &event, ArgumentOffset argumentOffset)
{
    const TypeId type = getType(event);
    const SliceKind kind = m_builder->rank.types[type].kind;
    if (!m_builder->validateTimestamps(kind, event.start, 0, event.correlation))
        return;
    BeginEndEvent beginEnd{event.start, getThread(event).id, type, getTemplate(event), argumentOffset};
    beginEnd.isBegin = event.phase == 'B' || event.phase == 'b' || event.phase == 'S';
    if (event.phase == 'B' || event.phase == 'E') {
        beginEnd.stack = indexOf(beginEnd.thread);
        beginEnd.correlation = kind == SliceKind::Operator ? event.autograd : event.correlation;
    } else {
        // The older phases have ids that hold in all processes.
        const bool isGlobal = event.hasGlobalId || event.phase == 'S' || event.phase == 'F';
        const std::string pid = isGlobal ? "" : m_builder->rank.threads[beginEnd.thread].pid;
        beginEnd.stack = absl::HashOf(pid, getLocalType(event).category, event.correlation) | std::uint64_t{1} << 63;
        beginEnd.thread = getAsyncLane(event);
    }
    m_beginEndEvents->paired.push_back(beginEnd);
}

void BatchMerger::addFlow(const ParsedEvent &event)
{
    if (std::abs(event.start) >= maxTimestamp / 8 * 7)
        return;
    const std::string &category = getLocalType(event).category;
    FlowPoint point{static_cast<std::int64_t>(event.correlation), event.start, {}, event.phase == 's'};
    const bool isLaunch = kineto::isLaunchFlow(category);
    if (isLaunch && m_sawCorrelation)
        return;
    point.thread = getThread(event).id;
    if (isLaunch) {
        m_builder->launchFlows.push_back(point);
    } else if (kineto::isAutogradFlow(category)) {
        m_builder->autogradFlows.push_back(point);
    } else {
        point.id ^= static_cast<std::int64_t>(std::hash<std::string>()(category));
        point.bindsNext = event.phase == 'f' && !event.bindsEnclosing;
        m_builder->otherFlows.push_back(point);
    }
}

void BatchMerger::addName(const ParsedEvent &event, ArgumentOffset argumentOffset)
{
    const std::string &what = getLocalType(event).name;
    if (what != "thread_name" && what != "process_name")
        return;
    const ThreadId id = getThread(event).id;
    const std::string name =
        formatJsonForDisplay(m_builder->rank.arguments.find(getTemplate(event), argumentOffset, "name"));
    Thread &thread = m_builder->rank.threads[id];
    (what == "thread_name" ? thread.name : m_builder->rank.processNames[thread.pid]) = name;
}

} // namespace warptally
