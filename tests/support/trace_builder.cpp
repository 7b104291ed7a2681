#include "tests/support/trace_builder.h"

#include "loaders/json/trace_reader.h"
#include "loaders/recipe/recipe_reader.h"
#include "model/base/text.h"
#include "model/table/pivot.h"

#include <zlib.h>

#include <format>
#include <fstream>
#include <sstream>

namespace warptally::testing {
namespace {

std::string micros(Ns time)
{
    return std::format("{}.{:03}", time / 1000, time % 1000);
}

std::string complete(std::string_view category, std::string_view name, int pid, int tid, TimeRange span,
                     std::string_view args)
{
    return std::format(
        R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": {}, "tid": {}, "ts": {}, "dur": {}, "args": {{{}}}}})",
        category, name, pid, tid, micros(TraceBuilder::epoch + span.start), micros(span.end - span.start), args);
}

} // namespace

TraceBuilder &TraceBuilder::raw(std::string event)
{
    m_events.push_back(std::move(event));
    return *this;
}

TraceBuilder &TraceBuilder::slice(std::string_view category, std::string_view name, TimeRange span,
                                  std::string_view args)
{
    return raw(complete(category, name, pid, tid, span, args));
}

TraceBuilder &TraceBuilder::call(Ns start, std::string_view name)
{
    return slice("cuda_runtime", name, {start, start + 2}, std::format(R"("correlation": {})", ++m_correlation));
}

TraceBuilder &TraceBuilder::activity(std::string_view name, TimeRange span, std::string_view category)
{
    return raw(complete(category, name, 0, stream, span,
                        std::format(R"("stream": {}, "correlation": {}, "grid": [4, 1, 1])", stream, m_correlation)));
}

TraceBuilder &TraceBuilder::skipCall()
{
    ++m_correlation;
    return *this;
}

TraceBuilder &TraceBuilder::flow(char phase, std::string_view category, int id, Ns time, bool onGpu)
{
    return raw(std::format(R"({{"ph": "{}", "cat": "{}", "id": {}, "pid": {}, "tid": {}, "ts": {}}})", phase, category,
                           id, onGpu ? 0 : pid, onGpu ? stream : tid, micros(epoch + time)));
}

std::string TraceBuilder::json() const
{
    return std::format("{{{}\n\"traceEvents\": [\n{}\n]}}\n", header, joinText(m_events, ",\n"));
}

std::filesystem::path TemporaryDirectory::path(std::string_view name) const
{
    const std::filesystem::path root = std::filesystem::canonical(m_directory.path().toStdString());
    return name.empty() ? root : root / name;
}

std::filesystem::path TemporaryDirectory::write(std::string_view name, std::string_view bytes) const
{
    std::filesystem::create_directories(path(name).parent_path());
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
}

std::string gzip(std::string_view bytes)
{
    const TemporaryDirectory directory;
    gzFile file = gzopen(directory.path("packed").c_str(), "wb");
    gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
    gzclose(file);
    return readBytes(directory.path("packed"));
}

std::string readBytes(const std::filesystem::path &path)
{
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return bytes.str();
}

std::vector<std::string> getSlices(const std::filesystem::path &path, std::size_t blockBytes)
{
    Progress progress;
    ByteStream stream(path, progress);
    const Rank rank = readTraceEvents(stream, progress, blockBytes).builder.rank;
    std::vector<std::string> lines;
    for (const TrackId id : rank.tracks.ids()) {
        for (Row row = 0; row < rank.tracks[id].size(); ++row) {
            std::string line = std::format("{} {} {}", rank.type({id, row}).name, rank.span({id, row}).start,
                                           rank.span({id, row}).end);
            for (const Argument &argument : rank.getArguments({id, row}))
                line += std::format(" {}={}", unescapeJson(argument.key), formatJsonForDisplay(argument.json));
            lines.push_back(line);
        }
    }
    std::ranges::sort(lines);
    return lines;
}

Analysis analysePaths(const Paths &paths, std::string_view recipe)
{
    Progress progress;
    return analyse(std::make_shared<const Trace>(loadTrace(paths, progress)), parseRecipe(recipe, "recipe.toml"),
                   builtInFamilies(), progress);
}

Analysis analyseTrace(const TraceBuilder &builder, std::string_view recipe)
{
    return analysePaths({TemporaryDirectory().write("trace.json", builder.json())}, recipe);
}

Sums sumBy(const Analysis &analysis, const std::vector<std::string> &dimensions, std::string_view set)
{
    const ActivityTable &activityTable = *analysis.activityTable;
    std::vector<Dimension> by;
    by.reserve(dimensions.size());
    for (const std::string &name : dimensions)
        by.push_back(activityTable.dimension(name));
    Sums sums;
    for (const PivotRow &row : pivot(activityTable, analysis.set(set), by, {makeKernelFilter(activityTable)})) {
        std::string key;
        for (std::size_t index = 0; index < by.size(); ++index)
            key += (index > 0 ? "|" : "") + activityTable.text(by[index], row.key[index]);
        sums[key] = row.total.ns;
    }
    return sums;
}

} // namespace warptally::testing
