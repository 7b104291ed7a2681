#include "model/timeline/slice_details.h"

#include "model/base/demangle.h"
#include "model/trace/relations.h"

#include <format>

namespace warptally {
namespace {

class Describer
{
public:
    Describer(const ActivityTable &activityTable, EventRef event)
        : m_activityTable(activityTable), m_event(event), m_rank(activityTable.trace->ranks[event.rank])
    {
    }

    std::vector<Detail> run() &&
    {
        const SliceType &type = m_rank.type(m_event.slice);
        const Thread &thread = m_rank.thread(m_event.slice);
        add("Start", formatExactTime(m_rank.span(m_event.slice).start - m_activityTable.trace->origin()));
        add("Duration", formatExactTime(m_rank.span(m_event.slice).length()));
        add("Where", isOnGpu(type.kind)
                         ? std::format("rank {}, GPU {}, stream {}", m_rank.number, thread.pid, thread.tid)
                         : std::format("rank {}, process {}, thread {}", m_rank.number, thread.pid, thread.tid));
        if (isActivity(type.kind))
            addLabels();
        const SliceRef onHost = addLaunch();
        for (const Argument &argument : m_rank.getArguments(m_event.slice))
            add(unescapeJson(argument.key), formatJsonForDisplay(argument.json));
        add("Category", type.category);
        add(demangle(type.name) == type.name ? "Name" : "Symbol", type.name);
        for (const SliceRef frame : getPythonStack(m_rank, onHost))
            link("Python", frame);
        return std::move(m_details);
    }

private:
    void add(std::string key, std::string value) { m_details.push_back({std::move(key), std::move(value)}); }
    void link(std::string key, SliceRef slice)
    {
        m_details.push_back({std::move(key), demangle(m_rank.type(slice).name), EventRef{m_event.rank, slice}});
    }

    void addLabels()
    {
        const Row row = m_rank.getActivity(m_event.slice).value();
        const auto label = [&](std::string key, Dimension dimension) {
            if (const std::string &text = m_activityTable.getText(m_event.rank, dimension, row); !text.empty())
                add(std::move(key), text);
        };
        label("Unit", Dimension::Unit);
        label("Method", Dimension::Method);
        label("Family", Dimension::Family);
        label("Layer", Dimension::Layer);
        label("Phase", Dimension::Phase);
        label("Source", Dimension::Source);
        label("Graph position", Dimension::GraphPosition);
        label("Shapes", Dimension::Shape);
        if (m_activityTable.roles.size() > 1)
            label("Role", Dimension::Role);
        for (const Dimension dimension : m_activityTable.dimensions.ids()) {
            if (dimension >= Dimension::FirstField)
                label(m_activityTable.dimensions[dimension], dimension);
        }
    }

    /// Returns the slice that stands for this one on the host.
    SliceRef addLaunch()
    {
        constexpr std::size_t maxListed = 16;
        const LaunchId id = findLaunchBehind(m_rank, m_event.slice);
        if (id == LaunchId::None)
            return m_event.slice;
        const Launch &launch = m_rank.launches[id];
        if (launch.call != m_event.slice)
            link("Launch", launch.call);
        for (const Row row : launch.call == m_event.slice ? getActivities(m_rank, id, maxListed) : std::vector<Row>())
            link("Launched", m_rank.activities.slice[row]);
        if (launch.op != ContextId::None)
            link("Operator", m_rank.contexts[launch.op].slice);
        if (const auto forward = m_rank.getForwardOp(launch.op))
            link("Forward operator", *forward);
        if (const ContextId scope = launch.inheritedScope != ContextId::None ? launch.inheritedScope : launch.scope;
            scope != ContextId::None)
            link(m_rank.type(m_rank.contexts[scope].slice).kind == SliceKind::Module ? "Module" : "Range",
                 m_rank.contexts[scope].slice);
        return launch.call;
    }

    const ActivityTable &m_activityTable;
    EventRef m_event;
    const Rank &m_rank;
    std::vector<Detail> m_details;
};

} // namespace

std::vector<Detail> describeSlice(const ActivityTable &activityTable, EventRef event)
{
    return Describer(activityTable, event).run();
}

} // namespace warptally
