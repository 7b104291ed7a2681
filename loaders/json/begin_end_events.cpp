#include "loaders/json/begin_end_events.h"

#include "model/trace/slice_inserter.h"

namespace warptally {
namespace {

class Pairing
{
public:
    Pairing(RankBuilder &builder, std::vector<BeginEndEvent> &open)
        : m_builder(builder), m_rank(builder.rank), m_open(open)
    {
    }

    void pair(std::span<const BeginEndEvent> beginEndEvents)
    {
        m_surplus.clear();
        for (const BeginEndEvent &beginEnd : beginEndEvents)
            m_surplus[getName(beginEnd)] += beginEnd.isBegin ? 1 : -1;
        for (const BeginEndEvent &beginEnd : beginEndEvents) {
            if (beginEnd.isBegin) {
                m_stack.push_back(&beginEnd);
            } else if (const auto begin = findBegin(beginEnd); begin != m_stack.rend()) {
                add(**begin, beginEnd);
                m_stack.erase(std::next(begin).base());
            } else {
                ++m_rank.health.unopened;
            }
        }
        for (const BeginEndEvent *begin : m_stack)
            m_open.push_back(*begin);
        m_stack.clear();
    }

private:
    [[nodiscard]] std::string_view getName(const BeginEndEvent &beginEnd) const
    {
        return m_rank.types[beginEnd.type].name;
    }

    /// An end closes the slice of its name. Writers also leave the name out or shorten it, so an end that matches none
    /// closes the innermost slice, unless that has an end of its own.
    std::vector<const BeginEndEvent *>::reverse_iterator findBegin(const BeginEndEvent &end)
    {
        constexpr std::ptrdiff_t maxSearchDepth = 64;
        const auto last = m_stack.rbegin() + std::min(maxSearchDepth, std::ssize(m_stack));
        const auto named = std::find_if(m_stack.rbegin(), last,
                                        [&](const BeginEndEvent *begin) { return getName(*begin) == getName(end); });
        if (named != last && !getName(end).empty())
            return named;
        if (m_stack.empty() || (m_surplus[getName(*m_stack.back())]-- <= 0 && !getName(end).empty()))
            return m_stack.rend();
        return m_stack.rbegin();
    }

    void add(const BeginEndEvent &begin, const BeginEndEvent &end)
    {
        const SliceKind kind = m_rank.types[begin.type].kind;
        const CorrelationId correlation =
            begin.correlation != CorrelationId::None ? begin.correlation : end.correlation;
        if (!m_builder.validateTimestamps(kind, begin.time, end.time - begin.time, correlation))
            return;
        ArgumentTemplateId argumentTemplate = begin.argumentTemplate;
        if (end.argumentTemplate != ArgumentTemplateId{}) {
            ArgumentTemplate more;
            for (const Argument &argument : m_rank.arguments.list(end.argumentTemplate, end.argumentOffset)) {
                if (m_rank.arguments.find(begin.argumentTemplate, begin.argumentOffset, argument.key) != argument.json)
                    more.add(argument.key, argument.json);
            }
            argumentTemplate =
                m_rank.arguments.templates.intern(m_rank.arguments.templates[argumentTemplate] + more.text());
        }
        m_builder.addSlice(m_builder.findOrAddTrack(begin.thread, kind), {begin.time, end.time}, begin.type,
                           argumentTemplate, begin.argumentOffset, correlation);
    }

    RankBuilder &m_builder;
    Rank &m_rank;
    std::vector<BeginEndEvent> &m_open;
    std::vector<const BeginEndEvent *> m_stack;
    /// Begins less ends, by name.
    absl::flat_hash_map<std::string_view, std::int64_t> m_surplus;
};

} // namespace

void pairBeginEndEvents(BeginEndEvents beginEndEvents, RankBuilder &builder)
{
    std::ranges::stable_sort(beginEndEvents.paired, {},
                             [](const BeginEndEvent &beginEnd) { return std::pair(beginEnd.stack, beginEnd.time); });
    Pairing pairing(builder, beginEndEvents.neverEnding);
    for (auto first = beginEndEvents.paired.begin(); first != beginEndEvents.paired.end();) {
        const auto last = std::find_if(first, beginEndEvents.paired.end(),
                                       [&](const BeginEndEvent &beginEnd) { return beginEnd.stack != first->stack; });
        pairing.pair({first, last});
        first = last;
    }
    if (beginEndEvents.neverEnding.empty())
        return;

    Ns end = builder.getLatestEnd();
    for (const BeginEndEvent &beginEnd : beginEndEvents.neverEnding)
        end = std::max(end, beginEnd.time);
    for (const BeginEndEvent &beginEnd : beginEndEvents.neverEnding) {
        // An activity's time is never made up.
        const SliceKind kind = builder.rank.types[beginEnd.type].kind;
        if (!builder.validateTimestamps(kind, beginEnd.time, isActivity(kind) ? -1 : end - beginEnd.time,
                                        beginEnd.correlation))
            continue;
        ++builder.rank.health.unclosed;
        builder.addSlice(builder.findOrAddTrack(beginEnd.thread, kind), {beginEnd.time, end}, beginEnd.type,
                         beginEnd.argumentTemplate, beginEnd.argumentOffset, beginEnd.correlation);
    }
}

} // namespace warptally
