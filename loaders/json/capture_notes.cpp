#include "loaders/json/capture_notes.h"

#include "loaders/json/exact_integer.h"
#include "model/trace/names.h"

#include <nlohmann/json.hpp>

namespace warptally {
namespace {

using nlohmann::json;

GraphLineage readLineage(const json &notes)
{
    GraphLineage lineage;
    std::vector<OriginId> origins;
    for (const json &stack : notes.value("graph_stacks", json::array())) {
        GraphLineage::Origin origin;
        for (const json &frame : stack)
            origin.push_back({frame.at("name"), frame.at("cat") == "cpu_op", frame.value("shape", ""),
                              frame.at("cat") == std::string(pythonStackCategory)});
        origins.push_back(lineage.addOrigin(origin));
    }
    for (const json &node : notes.value("graph_nodes", json::array()))
        lineage.setOrigin(GraphNodeId{parseExactInteger<std::uint64_t>(node.at(0))},
                          origins.at(parseExactInteger<std::size_t>(node.at(1))));
    return lineage;
}

} // namespace

nlohmann::ordered_json makeLineageJson(const GraphLineage &lineage)
{
    using Json = nlohmann::ordered_json;
    Json stacks = Json::array();
    for (const GraphLineage::Origin &origin : lineage.origins()) {
        Json &stack = stacks.emplace_back(Json::array());
        for (const GraphLineage::Frame &frame : origin) {
            const std::string_view category = frame.isOperator          ? "cpu_op"
                                              : frame.isFromPythonStack ? pythonStackCategory
                                                                        : "user_annotation";
            stack.push_back({{"cat", category}, {"name", frame.name}});
            if (!frame.shape.empty())
                stack.back()["shape"] = frame.shape;
        }
    }
    Json nodes = Json::array();
    for (const auto &[node, origin] : std::map(lineage.nodes().begin(), lineage.nodes().end()))
        nodes.push_back({indexOf(node), indexOf(origin)});
    return {{"graph_stacks", std::move(stacks)}, {"graph_nodes", std::move(nodes)}};
}

void readCaptureNotes(const json &notes, ParsedProcess &file)
{
    try {
        if (!notes.value("complete", true))
            file.source.errorMessage = "the capture was cut short: " + notes.value("problem", "no reason is given");
        file.builder.rank.health.droppedRecords =
            parseExactInteger<std::uint32_t>(notes.value("dropped_records", json(0)));
        file.warnings = notes.value("warnings", std::vector<std::string>());
        file.builder.rank.lineage = readLineage(notes);
        file.isLiveCapture = notes.contains("ended_by");
        for (const json &pause : notes.value("pauses_ns", json::array()))
            file.builder.pauses.push_back({parseExactInteger<Ns>(pause.at(0)), parseExactInteger<Ns>(pause.at(1))});
    } catch (const std::exception &) {
        file.warnings.emplace_back("its `warptally` object is damaged, so graph replays may have lost their names");
    }
}

} // namespace warptally
