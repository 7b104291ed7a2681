#include "loaders/part/part_file.h"

#include "loaders/json/exact_integer.h"
#include "loaders/recipe/recipe_reader.h"
#include "loaders/recipe/recipe_writer.h"
#include "model/analysis/ledger/ledger_totals.h"
#include "model/base/text.h"

#include <nlohmann/json.hpp>

#include <format>
#include <fstream>
#include <utility>

namespace warptally {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view schemaStem = "warptally.part/";
constexpr std::string_view schema = "warptally.part/1";
/// Paths in a part's recipe count from the root, so that its text does not depend on where it is.
constexpr const char *recipeDirectory = "/recipe.toml";

constexpr std::pair<const char *, std::int64_t RankHealth::*> healthCounts[] = {
    {"repaired", &RankHealth::repaired},
    {"unreadable", &RankHealth::unreadable},
    {"untimed", &RankHealth::untimed},
    {"unclosed", &RankHealth::unclosed},
    {"unopened", &RankHealth::unopened},
    {"kernels_without_launch", &RankHealth::kernelsWithoutLaunch},
    {"launches_without_activity", &RankHealth::launchesWithoutActivity},
    {"dropped_records", &RankHealth::droppedRecords},
    {"activities", &RankHealth::activities},
    {"graph_rows", &RankHealth::graphRows},
    {"graph_ns", &RankHealth::graphTime},
    {"overlaps", &RankHealth::overlaps},
    {"stretched", &RankHealth::stretched},
    {"stretched_ns", &RankHealth::stretchedTime},
};
static_assert((std::size(healthCounts) + 2) * sizeof(std::int64_t) == sizeof(RankHealth),
              "a part must carry every count");

// Each type's fields are listed once, and `Writer` and `Reader` both go through that list.
template <typename Io>
void fields(Io &io, Source &source)
{
    io("path", source.path)("bytes", source.bytes)("events", source.events)("rank", source.rank)(
        "problem", source.errorMessage)("format", source.format);
}

template <typename Io>
void fields(Io &io, Diagnostic &note)
{
    io("kind", note.kind)("level", note.level)("what", note.what)("effect", note.effect)("advice", note.advice)(
        "count", note.count)("ranks", note.ranks);
}

template <typename Io>
void fields(Io &io, RankHealth &health)
{
    for (const auto &[key, count] : healthCounts)
        io(key, health.*count);
    io.addOptional("incomplete_replays", health.incompleteReplays);
    io.addOptional("incomplete_replay_ns", health.incompleteReplayTime);
}

template <typename Io>
void fields(Io &io, PartialLedger::RankMetadata &rank)
{
    io("number", rank.number)("world_size", rank.worldSize)("is_summary", rank.isSummary)("captures", rank.captures)(
        "health", rank.health)("survey", rank.signatureTable);
}

template <typename Io>
void fields(Io &io, GraphVariant &variant)
{
    io("stated_id", variant.statedId)("kernels", variant.kernels)("branches", variant.branches)("is_pinned",
                                                                                                variant.isPinned);
    io("may_lack_head", variant.mayLackHead)("may_lack_tail",
                                             variant.mayLackTail)("graph", variant.graph)("offset", variant.offset);
}

template <typename Io>
void fields(Io &io, GraphSignatureTable &signatureTable)
{
    io("names", signatureTable.names)("variants", signatureTable.variants);
}

template <typename Io>
void fields(Io &io, StepSource &source)
{
    source.steps.name = steadySet;
    io("name", source.name)("marker", source.steps.marker)("spans", source.steps.spans);
    io.addOptional("warm_up_count", source.warmUpCount);
}

template <typename Io>
void fields(Io &io, StepMeasure &step)
{
    io("activities", step.activities)("gpu_wall", step.gpuWall)("host_wall", step.hostWall)("unfinished",
                                                                                            step.unfinished);
}

template <typename Io>
void fields(Io &io, GpuTime &time)
{
    io("busy", time.busy)("idle", time.idle)("crossing", time.crossingKernels);
}

template <typename Io>
void fields(Io &io, PartialLedger::Table &table)
{
    io("by", table.by)("keys", table.keys.rows)("steps", table.steps);
}

template <typename Io>
void fields(Io &io, PartialLedger::Set &set)
{
    io("spans", set.markers.spans)("host_spans", set.markers.hostSpans)("matches", set.markers.matches);
    io("ledger", set.ledger)("pivots", set.pivots)("times", set.times)("steps", set.steps)("uncuttable",
                                                                                           set.nonSplittableSteps);
}

template <typename Io>
void fields(Io &io, PartFile &file)
{
    PartialLedger &part = file.part;
    io("program", file.program)("recipe", file.recipe)("ranks", part.ranks)("sources", part.metadata.sources);
    io("notes", part.metadata.notes)("session_start", part.metadata.sessionStart)("whole", part.whole)("labels",
                                                                                                       part.labels);
    io("roles", part.roles)("surveys", part.signatureTables)("evidence_warnings", part.evidenceWarnings);
    io("sets", part.sets)("candidates", part.candidates)("step_source", part.stepSource);
}

template <typename Value>
concept Plain = std::is_arithmetic_v<Value> || std::is_enum_v<Value> || std::is_same_v<Value, std::string>;
template <typename Value>
concept List = std::ranges::range<Value> && !Plain<Value> && !std::is_same_v<Value, std::filesystem::path>;
template <typename Value>
concept Optional = requires(Value value) { value.has_value(); };
template <typename Value>
concept Pair = requires(Value value) { value.first, value.second; };

struct Writer {
    Json json = Json::object();

    template <typename Value>
    Writer &operator()(const char *key, const Value &value)
    {
        json[key] = write(value);
        return *this;
    }

    void addOptional(const char *key, const auto &value) { (*this)(key, value); }

    template <typename Value>
    static Json write(const Value &value)
    {
        if constexpr (Plain<Value>) {
            return value;
        } else if constexpr (Optional<Value>) {
            return value ? write(*value) : Json();
        } else if constexpr (Pair<Value>) {
            return Json::array({write(value.first), write(value.second)});
        } else if constexpr (List<Value>) {
            Json list = Json::array();
            for (const auto &item : value)
                list.push_back(write(item));
            return list;
        } else {
            Writer writer;
            fields(writer, const_cast<Value &>(value));
            return std::move(writer.json);
        }
    }

    static Json write(const std::filesystem::path &path) { return path.string(); }
    static Json write(const Pattern &pattern) { return pattern.text(); }
    static Json write(TimeRange span) { return Json::array({span.start, span.end}); }
    static Json write(const PivotRow &row) { return write(row.key); }

    /// Key, count and time, one after another: there may be millions.
    static Json write(const std::vector<WindowedPivot::Entry> &entries)
    {
        Json::array_t list;
        list.reserve(3 * entries.size());
        for (const WindowedPivot::Entry &entry : entries)
            list.insert(list.end(), {entry.key, entry.total.count, entry.total.ns});
        return list;
    }

    static Json write(const StringPool<LabelId> &labels)
    {
        Json list = Json::array();
        while (list.size() < labels.size())
            list.push_back(labels[static_cast<LabelId>(list.size())]);
        return list;
    }
};

void require(bool holds)
{
    if (!holds)
        throw InputError("its contents do not fit together");
}

struct Reader {
    const Json &json;

    template <typename Value>
    Reader &operator()(const char *key, Value &value)
    {
        read(json.at(key), value);
        return *this;
    }

    /// For a key that the parts of 0.1.0 lack.
    void addOptional(const char *key, auto &value)
    {
        if (json.contains(key))
            (*this)(key, value);
    }

    template <typename Value>
    static void read(const Json &from, Value &value)
    {
        if constexpr (std::is_enum_v<Value>) {
            value = Value{parseExactInteger<std::underlying_type_t<Value>>(from)};
        } else if constexpr (std::is_integral_v<Value> && !std::is_same_v<Value, bool>) {
            value = parseExactInteger<Value>(from);
        } else if constexpr (Plain<Value>) {
            from.get_to(value);
        } else if constexpr (Optional<Value>) {
            if (!from.is_null())
                read(from, value.emplace());
        } else if constexpr (Pair<Value>) {
            read(from.at(0), value.first);
            read(from.at(1), value.second);
        } else if constexpr (requires { typename Value::mapped_type; }) {
            std::vector<std::pair<typename Value::key_type, typename Value::mapped_type>> items;
            read(from, items);
            value.insert(std::move_iterator(items.begin()), std::move_iterator(items.end()));
        } else if constexpr (List<Value>) {
            for (const Json &stored : from.get_ref<const Json::array_t &>()) {
                typename Value::value_type item{};
                read(stored, item);
                value.insert(value.end(), std::move(item));
            }
        } else {
            Reader reader{from};
            fields(reader, value);
        }
    }

    static void read(const Json &from, std::filesystem::path &path) { path = from.get<std::string>(); }
    static void read(const Json &from, PivotRow &row) { read(from, row.key); }

    static void read(const Json &from, TimeRange &span)
    {
        span = {parseExactInteger<Ns>(from.at(0)), parseExactInteger<Ns>(from.at(1))};
        require(std::min(span.start, span.end) >= -maxTimestamp && std::max(span.start, span.end) <= maxTimestamp);
    }

    static void read(const Json &from, std::optional<Pattern> &pattern)
    {
        if (!from.is_null())
            pattern.emplace(from.get<std::string>());
    }

    static void read(const Json &from, std::vector<WindowedPivot::Entry> &entries)
    {
        for (std::size_t index = 0; index < from.size(); index += 3)
            entries.push_back(
                {parseExactInteger<std::uint32_t>(from.at(index)),
                 {parseExactInteger<std::int64_t>(from.at(index + 1)), parseExactInteger<Ns>(from.at(index + 2))}});
    }

    static void read(const Json &from, StringPool<LabelId> &labels)
    {
        for (std::size_t index = 0; index < from.size(); ++index)
            require(indexOf(labels.intern(from.at(index).get_ref<const std::string &>())) == index);
    }
};

void checkTable(const PartialLedger &part, const PartialLedger::Table &table, const std::vector<std::string> &by)
{
    require(table.keys.rows.empty() || table.by == by);
    for (const PivotRow &row : table.keys.rows) {
        require(row.key.size() == by.size() + 1 && indexOf(row.key.back()) < part.signatureTables.size());
        for (std::size_t index = 0; index < by.size(); ++index)
            require(by[index] == "window" || indexOf(row.key[index]) < part.labels.size());
    }
    for (const auto &entries : table.steps)
        require(std::ranges::all_of(
            entries, [&](const WindowedPivot::Entry &entry) { return entry.key < table.keys.rows.size(); }));
}

/// Every number that is an index into some list must lie in it.
void checkPart(const PartialLedger &part, const Recipe &recipe)
{
    require(!part.ranks.empty() && !part.metadata.sources.empty() && !part.signatureTables.empty() &&
            part.signatureTables.front() == GraphSignatureTable());
    for (const PartialLedger::RankMetadata &rank : part.ranks)
        require(rank.signatureTable < part.signatureTables.size());
    for (const GraphSignatureTable &signatureTable : part.signatureTables) {
        for (const GraphVariant &variant : signatureTable.variants)
            require(std::ranges::all_of(variant.kernels,
                                        [&](std::uint32_t name) { return name < signatureTable.names.size(); }));
    }
    for (const auto *sets : {&part.sets, &part.candidates}) {
        for (const auto &[name, set] : *sets) {
            require(set.markers.spans.size() == set.markers.hostSpans.size());
            checkTable(part, set.ledger, ledgerDimensions);
            for (const auto &[pivot, table] : set.pivots) {
                const auto named = std::ranges::find(recipe.pivots, pivot, &NamedPivot::name);
                require(named != recipe.pivots.end());
                checkTable(part, table, named->by);
            }
        }
    }
}

/// Format 1 stores units as text.
void parseUnitKeys(PartialLedger &part)
{
    static const Pattern graphUnit(R"((?s)^graph (?<graph>\d{1,10})(?: #(?<position>\d{1,9}))?(?:$|: (?<name>.*)))");
    for (std::size_t index = 0, count = part.labels.size(); index < count; ++index) {
        const auto label = static_cast<LabelId>(index);
        if (const auto groups = graphUnit.capture(part.labels[label])) {
            const auto getNumber = [&](std::size_t group) {
                return static_cast<std::uint32_t>(parseInteger((*groups)[group]).value_or(0));
            };
            part.unitKeys[label] = {{getNumber(0), getNumber(1)}, part.labels.intern((*groups)[2])};
        }
    }
}

} // namespace

PartFile makePartFile(PartialLedger part, Recipe recipe, std::string program)
{
    recipe.traces.clear();
    recipe.peaks.clear();
    // The window cannot add pivots, so the recipe writer does not write them. A JSON string is also one in TOML.
    const std::vector<NamedPivot> pivots = std::exchange(recipe.pivots, {});
    std::string text = formatRecipe(recipe, recipeDirectory);
    for (const NamedPivot &pivot : pivots) {
        text += std::format("\n[[pivot]]\nname = {}\nin = {}\nby = {}\n", Json(pivot.name).dump(),
                            Json(pivot.in).dump(), Json(pivot.by).dump());
        for (const auto &[dimension, pattern] : pivot.where)
            text += std::format("where.{} = {}\n", Json(dimension).dump(), Json(pattern.text()).dump());
    }
    return {std::move(part), std::move(text), std::move(program)};
}

Recipe getRecipe(const PartFile &file)
{
    return parseRecipe(file.recipe, recipeDirectory);
}

std::string formatPart(const PartFile &file)
{
    Writer writer{{{"schema", schema}}};
    fields(writer, const_cast<PartFile &>(file));
    return writer.json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

bool looksLikePart(const std::filesystem::path &path)
{
    std::string start(64, '\0');
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
    start.erase(start.find_last_not_of('\0') + 1);
    return start.contains(schemaStem) ||
           (!start.empty() && std::format("{{\"schema\":\"{}", schemaStem).starts_with(start));
}

PartFile readPart(const std::filesystem::path &path)
{
    const auto fail = [&](std::string_view why) { return InputError(std::format("{}: {}", path.string(), why)); };
    std::ifstream stream(path, std::ios::binary);
    if (!stream)
        throw fail(std::error_code(errno, std::generic_category()).message());
    if (stream.peek() != std::ifstream::traits_type::eof() && !looksLikePart(path))
        throw fail("this is no part; `warptally report ledger --part` writes them");
    const Json json = Json::parse(stream, nullptr, false);
    if (json.is_discarded())
        throw fail("this part is cut short or damaged; make it again");
    try {
        if (json.at("schema") != schema)
            throw fail(std::format("the part has the schema {}, and this version of Warptally supports only \"{}\"; "
                                   "merge it with the version that wrote it",
                                   json.at("schema").dump(), schema));
        PartFile file;
        file.part.signatureTables.clear();
        try {
            Reader::read(json, file);
            checkPart(file.part, getRecipe(file));
            parseUnitKeys(file.part);
        } catch (const Error &error) {
            throw fail(std::format("this part is damaged ({}); make it again", error.what()));
        }
        return file;
    } catch (const Json::exception &) {
        throw fail("this part is damaged; make it again");
    }
}

} // namespace warptally
