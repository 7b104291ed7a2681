#include "loaders/json/json_importer.h"

#include "loaders/io/other_formats.h"
#include "loaders/json/dialects.h"
#include "loaders/json/event_boundaries.h"
#include "loaders/json/merged_processes.h"
#include "loaders/json/trace_reader.h"

namespace warptally {
namespace {

bool looksLikeJson(std::string_view sample)
{
    // Logs begin with a bracket too.
    Lookahead text(sample);
    const std::size_t first = text.skipSpace(0);
    const char next = text[first] == '[' ? text[text.skipSpace(first + 1)] : text[first];
    return next == '{' || next == '[' || next == ']' ||
           (text.sawEnd() && (sample.size() >= formatSampleBytes || first < sample.size()));
}

std::vector<ParsedProcess> importJson(const ImportRequest &request)
{
    const auto &[path, stream, sample] = request;
    try {
        ParsedProcess file = readTraceEvents(stream, stream.progress());
        normalizeDialect(file);
        return splitProcesses(std::move(file));
    } catch (const NotATrace &) {
        if (const auto other = describeOtherFormat(sample))
            throw NotATrace(*other);
        const std::size_t last = sample.find_last_not_of(" \t\r\n");
        if (sample.size() < formatSampleBytes && sample[last] != '}' && sample[last] != ']')
            throwUnreadable(path, "the JSON is cut short");
        throw;
    }
}

} // namespace

const Importer traceJsonImporter{looksLikeJson, importJson};

} // namespace warptally
