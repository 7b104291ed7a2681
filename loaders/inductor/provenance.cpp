#include "loaders/inductor/provenance.h"

#include "loaders/inductor/wrapper_files.h"
#include "loaders/inductor/wrapper_parser.h"
#include "model/attribution/python_stacks.h"
#include "model/attribution/scope_names.h"
#include "model/base/pattern.h"
#include "model/base/text.h"

#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include <format>
#include <map>
#include <ranges>

namespace warptally {
namespace {

auto splitLines(std::string_view text)
{
    return text | std::views::split('\n') | std::views::transform([](auto line) { return std::string_view(line); });
}

/// `layers.0.up` from a statement that reads `l_self_modules_layers_modules_0_modules_up_parameters_weight_`.
std::optional<std::string> findParameterModule(std::string_view statement)
{
    static const Pattern parameter(R"(\b[lL]_\w+?_modules_(?<path>\w+?)_parameters_\w)");
    const auto groups = parameter.capture(statement.substr(0, statement.find(';')));
    return groups ? std::optional(absl::StrReplaceAll(groups->front(), {{"_modules_", "."}})) : std::nullopt;
}

/// The leading attributes of `a` that `b` has too, apart from the index of the layer.
std::string findCommonParent(const std::string &a, const std::string &b)
{
    const auto split = [](const std::string &path) {
        return path | std::views::split('.') | std::ranges::to<std::vector<std::string>>();
    };
    const auto foldedA = split(foldLayerIndex(a));
    const auto count = std::ranges::mismatch(foldedA, split(foldLayerIndex(b))).in1 - foldedA.begin();
    return joinText(split(a) | std::views::take(count), ".");
}

/// A node without parameters, such as an activation, lies in the module that holds its neighbours.
void fillModulePaths(std::vector<std::pair<std::string, NodeOrigin>> &nodes)
{
    const auto hasParameter = [](const auto &node) { return node.second.hasParameter; };
    absl::flat_hash_map<std::string, std::string> firstPathBySource;
    std::string previousPath;
    auto next = nodes.begin();
    for (auto node = nodes.begin(); node != nodes.end(); ++node) {
        NodeOrigin &origin = node->second;
        if (origin.hasParameter) {
            previousPath = origin.modulePath;
            continue;
        }
        next = next > node ? next : std::find_if(node, nodes.end(), hasParameter);
        origin.modulePath = findCommonParent(previousPath, next == nodes.end() ? "" : next->second.modulePath);
        // After the last layer's last parameter, the same line of an earlier layer tells.
        const std::string &firstPath = firstPathBySource.try_emplace(origin.source, origin.modulePath).first->second;
        if (const std::string parent = findCommonParent(previousPath, firstPath);
            !origin.source.empty() && parent.size() > origin.modulePath.size())
            origin.modulePath = parent;
    }
}

/// The innermost frame of the user's in a Python traceback.
std::string findStackSource(std::string_view stack)
{
    static const Pattern frame(R"re(^ *File "(?<file>.*)", line (?<line>\d+))re");
    std::string source;
    for (const std::string_view line : splitLines(stack)) {
        if (const auto groups = frame.capture(line); groups && isUserPythonFile(groups->front()))
            source = joinText(*groups, ":");
    }
    return source;
}

/// The strings of the list under `key`; none if `json` has another form.
std::vector<std::string> getStrings(const nlohmann::json &json, const std::string &key)
{
    std::vector<std::string> strings;
    if (json.is_object() && json.contains(key)) {
        for (const nlohmann::json &element : json[key]) {
            if (element.is_string())
                strings.push_back(element);
        }
    }
    return strings;
}

/// Of a fused call's nodes, the last that reads a parameter; else the last that is known.
const NodeOrigin *chooseOrigin(const NodeOrigins &nodes, const std::vector<std::string> &names)
{
    const NodeOrigin *chosen = nullptr;
    for (const std::string &name : names) {
        if (const auto node = nodes.find(name);
            node != nodes.end() && (!chosen || node->second.hasParameter >= chosen->hasParameter))
            chosen = &node->second;
    }
    return chosen;
}

/// What a log says of one compiled frame.
struct LoggedFrame {
    NodeOrigins nodes;
    /// An index in the log's wrappers.
    std::optional<std::size_t> lastWrapper;
    /// A backward call has the stack of its forward call.
    absl::flat_hash_map<std::string, std::string> modulePathByStack;
    /// Empty for a line that reads the parameters of several modules.
    absl::flat_hash_map<std::string, std::string> modulePathBySource;
};

LoggedFrame makeLoggedFrame(std::string_view graph)
{
    LoggedFrame frame{parseFxGraph(graph)};
    for (const NodeOrigin &origin : frame.nodes | std::views::values) {
        if (!origin.hasParameter || origin.source.empty())
            continue;
        const std::string path = foldLayerIndex(origin.modulePath);
        if (std::string &known = frame.modulePathBySource.try_emplace(origin.source, path).first->second; known != path)
            known.clear();
    }
    return frame;
}

void applyStacks(const nlohmann::json &stacks, LoggedFrame &frame, Wrapper &wrapper)
{
    for (CallSite &site : wrapper.sites) {
        const std::vector<std::string> siteStacks = getStrings(stacks, site.provenanceKey);
        if (siteStacks.empty())
            continue;
        const std::string &stack = siteStacks.front();
        if (const std::string source = findStackSource(stack);
            !source.empty() && (site.source.empty() || wrapper.isBackward))
            site.source = source;
        if (!wrapper.isBackward) {
            frame.modulePathByStack.try_emplace(stack, site.modulePath);
        } else if (site.modulePath.empty()) {
            // The forward call has another stack if it was fused with its neighbour.
            const auto forward = frame.modulePathByStack.find(stack);
            site.modulePath = forward != frame.modulePathByStack.end() ? foldLayerIndex(forward->second)
                                                                       : frame.modulePathBySource[site.source];
        }
    }
}

} // namespace

NodeOrigins parseFxGraph(std::string_view text)
{
    static const Pattern comment(R"(^\s*#.*? File: (?<file>.+?):(?<line>\d+)\b)");
    static const Pattern assignment(R"(^\s+(?<name>\w+)(?:: "[^"]*")? = (?<value>.*))");
    std::vector<std::pair<std::string, NodeOrigin>> nodes;
    std::string source;
    for (const std::string_view line : splitLines(text)) {
        if (const auto location = comment.capture(line)) {
            source = isUserPythonFile(location->front()) ? joinText(*location, ":") : "";
        } else if (line.contains("# No stacktrace") || line.contains(" def ")) {
            source.clear();
        } else if (const auto statement = assignment.capture(line); statement && !statement->back().starts_with("L_")) {
            const auto modulePath = findParameterModule(statement->back());
            nodes.emplace_back(statement->front(), NodeOrigin{source, modulePath.value_or(""), modulePath.has_value()});
        }
    }
    fillModulePaths(nodes);
    return {nodes.begin(), nodes.end()};
}

void applyNodeOrigins(const NodeOrigins &nodes, std::span<Wrapper> wrappers)
{
    for (Wrapper &wrapper : wrappers) {
        for (CallSite &site : wrapper.sites) {
            // A backward graph's own nodes may have the names of other nodes of the forward graph.
            const NodeOrigin *origin = chooseOrigin(nodes, site.sourceNodes);
            if (origin && (!wrapper.isBackward || origin->hasParameter)) {
                site.modulePath = origin->modulePath;
                site.source = origin->source.empty() ? site.source : origin->source;
            }
        }
    }
}

void applyDebugDirectory(const std::filesystem::path &directory, std::span<Wrapper> wrappers)
{
    const NodeOrigins nodes = parseFxGraph(readOptionalText(directory / "fx_graph_transformed.py"));
    const auto mappings = nlohmann::json::parse(
        readOptionalText(directory / "inductor_provenance_tracking_node_mappings.json"), nullptr, false);
    const auto nodesByKey = mappings.is_object() ? mappings.value("cppCodeToPost", nlohmann::json()) : nlohmann::json();
    for (Wrapper &wrapper : wrappers) {
        for (CallSite &site : wrapper.sites) {
            // The mappings are written for the forward graph only. A backward wrapper lists its graph's own nodes.
            std::vector<std::string> names =
                getStrings(nodesByKey, site.provenanceKey.empty() ? site.op : site.provenanceKey);
            if (const NodeOrigin *origin =
                    chooseOrigin(nodes, names.empty() && wrapper.isBackward ? site.sourceNodes : names))
                site.source = origin->source;
        }
    }
}

bool isStructuredLog(std::string_view text)
{
    static const Pattern header(R"(^(\[rank\d+\]:)?[VIWE]\d{4} [\d:.]+ +\d+ \S+\] \{")");
    return header.matches(text.substr(0, text.find('\n')));
}

std::vector<Wrapper> parseStructuredLog(std::string_view text)
{
    std::vector<Wrapper> wrappers;
    std::map<std::string, LoggedFrame> frames;
    // An entry is a line that ends in a JSON object, and then its payload, with a tab before each line.
    const auto continuesEntry = [](std::string_view, std::string_view line) { return line.starts_with('\t'); };
    for (const auto entry : splitLines(text) | std::views::chunk_by(continuesEntry)) {
        const std::string_view header = entry.front();
        const bool isGraph = header.contains(R"({"dynamo_output_graph":)");
        const bool isCode = header.contains(R"({"inductor_output_code":)");
        if (!isGraph && !isCode && !header.contains(R"("inductor_provenance_tracking_kernel_stack_traces")"))
            continue;
        std::string payload;
        for (const std::string_view line : entry | std::views::drop(1))
            payload.append(line.substr(1)).append("\n");
        static const Pattern compileId(R"("frame_id": (?<frame>\d+), "frame_compile_id": (?<compile>\d+))");
        LoggedFrame &frame = frames[joinText(compileId.capture(header).value_or(std::vector<std::string>()), "/")];
        if (isGraph) {
            frame = makeLoggedFrame(payload);
        } else if (isCode) {
            std::vector<Wrapper> parsed = parseWrappers(payload);
            applyNodeOrigins(frame.nodes, parsed);
            frame.lastWrapper = parsed.empty() ? std::nullopt : std::optional(wrappers.size());
            wrappers.append_range(parsed | std::views::as_rvalue);
        } else if (frame.lastWrapper) {
            applyStacks(nlohmann::json::parse(payload, nullptr, false), frame, wrappers[*frame.lastWrapper]);
        }
    }
    return wrappers;
}

} // namespace warptally
