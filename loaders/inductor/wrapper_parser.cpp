#include "loaders/inductor/wrapper_parser.h"

#include "loaders/inductor/buffers.h"
#include "loaders/inductor/python_lines.h"
#include "model/base/errors.h"
#include "model/base/pattern.h"

#include <absl/strings/str_split.h>

#include <filesystem>
#include <format>
#include <span>
#include <utility>

namespace warptally {
namespace {

/// What a name that `async_compile` made stands for.
struct Compiled {
    bool runsOnGpu = true;
    std::vector<std::string> kernels;
    std::string hash;
};

bool consume(std::string_view &text, std::string_view prefix)
{
    const bool starts = text.starts_with(prefix);
    text.remove_prefix(starts ? prefix.size() : 0);
    return starts;
}

std::optional<std::string> parseSourceNodes(std::string_view comment)
{
    static const Pattern nodes(R"(^# (?:\w+ ){0,2}Source Nodes: \[(?P<nodes>.*?)\](?:, Original ATen.*)?$)");
    const auto found = nodes.capture(comment);
    return found ? std::optional(found->front()) : std::nullopt;
}

/// A library call's callee in a unit, and the operator that a profiler records for it.
std::optional<std::pair<std::string, std::string>> parseLibraryCall(std::string_view callee)
{
    if (consume(callee, "extern_kernels.")) {
        static const Pattern variant("^bias_|_dtype$|_via_mm$");
        return std::pair(std::string(callee), "aten::" + variant.replaceAll(std::string(callee), ""));
    }
    if (callee.ends_with(".copy_") || callee.ends_with(".zero_")) {
        const std::string method(callee.substr(callee.rfind('.') + 1));
        return std::pair(method, "aten::" + method);
    }
    if (!consume(callee, "torch.ops.") && !callee.starts_with("aten.") && !callee.starts_with("quantized."))
        return std::nullopt;
    const std::vector<std::string> parts = absl::StrSplit(std::string(callee), '.');
    if (parts.size() < 2)
        return std::nullopt;
    if (parts.back() == "default")
        callee.remove_suffix(parts.back().size() + 1);
    return std::pair(std::string(callee), parts[0] + "::" + parts[1]);
}

class ModuleParser
{
public:
    Wrapper parse(std::span<const PythonLine> lines)
    {
        static const Pattern symbol(R"(^[su]\d+ = )");
        const bool hasDynamicSizes =
            std::ranges::any_of(lines, [](const PythonLine &line) { return symbol.matches(line.text); });
        for (const PythonLine &line : lines)
            m_buffers.followExample(PythonCall(line.text), hasDynamicSizes);
        for (const PythonLine &line : lines) {
            if (line.text.starts_with('#'))
                readComment(line.text);
            else
                readStatement(line);
        }
        endProgram();
        std::ranges::sort(m_wrapper.programs);
        m_wrapper.programs.erase(std::unique(m_wrapper.programs.begin(), m_wrapper.programs.end()),
                                 m_wrapper.programs.end());
        return std::move(m_wrapper);
    }

private:
    void readComment(std::string_view comment)
    {
        if (auto nodes = parseSourceNodes(comment))
            m_nodes = std::move(*nodes);
        else if (consume(comment, "# [Provenance debug handles] "))
            m_provenanceKey = comment;
        else if (consume(comment, "# kernel path: "))
            m_hash = std::filesystem::path(comment).stem();
    }

    void readStatement(const PythonLine &line)
    {
        static const Pattern branch(R"(^(if|elif|else|for|while)\b.*:$)");
        while (!m_blocks.empty() && line.indent <= m_blocks.back()) {
            endProgram();
            m_blocks.pop_back();
        }
        std::string_view text = line.text;
        if (consume(text, "def ")) {
            m_function = text.substr(0, text.find('('));
            m_functions.erase(m_function);
            m_blocks.push_back(line.indent);
            m_nodes.clear();
            return;
        }
        if (text.ends_with(':') && branch.matches(text)) {
            // An assertion is no fork.
            if (!text.starts_with("if not ")) {
                endProgram();
                m_blocks.push_back(line.indent);
            }
            return;
        }
        m_wrapper.isBackward = m_wrapper.isBackward || (text.contains("tangents_") && text.ends_with("= args"));
        m_statement = &line;
        const PythonCall call(text);
        if (call.callee.starts_with("async_compile."))
            define(call);
        else if (!m_blocks.empty() && !call.callee.empty())
            readCall(call);
        m_buffers.follow(call);
    }

    void define(const PythonCall &call)
    {
        Compiled compiled{!call.callee.starts_with("async_compile.cpp"), {}, std::exchange(m_hash, {})};
        const std::string_view first = call.arguments.empty() ? "" : call.arguments.front();
        if (call.callee.ends_with("multi_kernel") && call.arguments.size() > 1) {
            for (const std::string_view choice : splitList(call.arguments[1]))
                std::ranges::copy(m_compiled[std::string(choice)].kernels, std::back_inserter(compiled.kernels));
        } else if (call.callee.ends_with(".triton")) {
            compiled.kernels.emplace_back(first.size() > 2 ? first.substr(1, first.size() - 2) : "triton_");
        }
        count(call.target);
        m_compiled[std::string(call.target)] = std::move(compiled);
        m_nodes.clear();
    }

    void count(std::string_view kernel)
    {
        constexpr std::int64_t maximum = 1'000'000;
        m_wrapper.kernelCount =
            std::max(m_wrapper.kernelCount, std::min(parseInductorNumber(kernel).value_or(-1), maximum) + 1);
    }

    void readCall(const PythonCall &call)
    {
        // A kernel's own file can have a function `call` too, which only benchmarks it.
        if (!call.arguments.empty() && call.arguments.front() == "*args")
            return;
        std::string_view callee = call.callee;
        const std::string owner(callee.substr(0, callee.find('.')));
        const std::string function = consume(callee, "self.partitions[")
                                         ? std::format("partition_{}", callee.substr(0, callee.find(']')))
                                         : owner;
        const auto compiled = m_compiled.find(owner);
        if (const auto known = m_functions.find(function); known != m_functions.end() && function != m_function) {
            for (const std::size_t site : known->second)
                append(site);
        } else if (const auto library = parseLibraryCall(callee)) {
            addSite(call, library->first, {.op = library->second});
        } else if (compiled != m_compiled.end() && compiled->second.runsOnGpu) {
            addSite(call, owner,
                    {.op = owner, .kernels = compiled->second.kernels, .kernelHash = compiled->second.hash});
        } else if (compiled != m_compiled.end()) {
            m_nodes.clear();
            m_provenanceKey.clear();
        } else if (callee == owner + ".run") {
            count(owner);
            addSite(call, owner, {.op = owner, .kernels = {owner}});
        }
    }

    void addSite(const PythonCall &call, const std::string &callee, CallSite site)
    {
        // Clearing a workspace comes between a kernel's comment and its call.
        const std::string nodes = callee == "zero_" ? m_nodes : std::exchange(m_nodes, {});
        site.unit = nodes.empty() ? callee : std::format("{}: {}", callee, nodes);
        site.sourceNodes = absl::StrSplit(nodes, ", ", absl::SkipEmpty());
        site.provenanceKey = callee == "zero_" ? "" : std::exchange(m_provenanceKey, {});
        site.firstLine = m_statement->firstLine;
        site.lastLine = m_statement->lastLine;
        m_buffers.describe(call, site);
        m_wrapper.sites.push_back(std::move(site));
        append(m_wrapper.sites.size() - 1);
    }

    void append(std::size_t site)
    {
        constexpr std::size_t maxCalls = 2'000'000;
        if (++m_callCount > maxCalls)
            throw InputError("it is past the limit of 2,000,000 calls in one wrapper");
        m_program.push_back(site);
    }

    void endProgram()
    {
        if (m_program.empty())
            return;
        // A function with branches is no one sequence, so its callers cannot take it in.
        const auto [entry, isNew] = m_functions.try_emplace(m_function, m_program);
        if (!isNew)
            entry->second.clear();
        m_wrapper.programs.push_back(std::exchange(m_program, {}));
    }

    Wrapper m_wrapper;
    const PythonLine *m_statement = nullptr;
    Buffers m_buffers;
    absl::flat_hash_map<std::string, Compiled> m_compiled;
    absl::flat_hash_map<std::string, Wrapper::Program> m_functions;
    /// The indents of the open function and branches.
    std::vector<std::size_t> m_blocks;
    std::string m_function;
    Wrapper::Program m_program;
    std::size_t m_callCount = 0;
    /// From the comments above the next statement.
    std::string m_nodes;
    std::string m_provenanceKey;
    std::string m_hash;
};

/// The code in a log, apart for each rank that wrote to it. Other text is itself.
std::map<std::string_view, std::string> groupCodeByWriter(std::string_view text)
{
    constexpr std::string_view tag = "[__output_code]";
    if (!text.contains(tag))
        return {{"", std::string(text)}};
    std::map<std::string_view, std::string> code;
    while (!text.empty()) {
        const std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        if (const std::size_t offset = line.find(tag); offset != std::string_view::npos) {
            const std::string_view writer = line.starts_with("[rank") ? line.substr(0, line.find(']')) : "";
            code[writer].append(line.substr(std::min(offset + tag.size() + 1, line.size()))).append("\n");
        }
    }
    return code;
}

bool beginsModule(const PythonLine &line)
{
    return line.indent == 0 && (line.text.starts_with("from ctypes import") || line.text.starts_with("Output code:"));
}

} // namespace

std::vector<Wrapper> parseWrappers(std::string_view text)
{
    std::vector<Wrapper> wrappers;
    consume(text, "\xef\xbb\xbf");
    for (const auto &[writer, code] : groupCodeByWriter(text)) {
        const std::vector<PythonLine> lines = splitPythonLines(code);
        for (auto first = lines.begin(); first != lines.end();) {
            const auto last = std::find_if(first + 1, lines.end(), beginsModule);
            if (std::any_of(first, last, [](const PythonLine &line) {
                    return line.text.starts_with("def call(") || line.text.starts_with("def partition_");
                }))
                wrappers.push_back(ModuleParser().parse({first, last}));
            first = last;
        }
    }
    return wrappers;
}

} // namespace warptally
