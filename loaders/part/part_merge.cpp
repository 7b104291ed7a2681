#include "loaders/part/part_merge.h"

#include "model/base/text.h"
#include "model/trace/health.h"

#include <absl/strings/str_split.h>

#include <format>

namespace warptally {
namespace {

namespace fs = std::filesystem;
using RankRanges = std::vector<std::pair<int, int>>;

Paths listParts(const Paths &paths, const fs::path &output)
{
    Paths files;
    std::error_code error;
    for (const fs::path &path : paths) {
        const auto first = std::ssize(files);
        if (!fs::is_directory(path, error))
            files.push_back(path);
        for (fs::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
            // A hidden one is still being written.
            if (entry->is_regular_file(error) && !entry->path().filename().native().starts_with('.') &&
                looksLikePart(entry->path()))
                files.push_back(entry->path());
        }
        if (std::ssize(files) == first)
            throw InputError(std::format("{}: no part is in this directory", path.string()));
        std::sort(files.begin() + first, files.end(),
                  [](const fs::path &a, const fs::path &b) { return isNaturallyLess(a, b); });
    }
    for (const fs::path &file : files) {
        if (fs::equivalent(file, output, error))
            throw UsageError(std::format("{} is one of the parts; write to another file", output.string()));
    }
    return files;
}

/// The first line in which two texts differ, as the first has it.
std::string findFirstDifference(const std::string &ours, const std::string &actual)
{
    const std::size_t index = std::ranges::mismatch(ours, actual).in1 - ours.begin();
    const std::size_t start = index == 0 ? 0 : ours.rfind('\n', index - 1) + 1;
    const std::size_t line = std::min(ours.find_first_not_of('\n', start), ours.size());
    return line == ours.size() ? "nothing" : '`' + ours.substr(line, ours.find('\n', line) - line) + '`';
}

void requireAlike(const PartFile &file, const fs::path &path, const PartFile &first, const fs::path &firstPath)
{
    if (file.program != first.program) {
        throw UsageError(std::format("{} was made by Warptally {}, and {} by {}; make all parts with one",
                                     path.string(), file.program, firstPath.string(), first.program));
    }
    if (file.recipe != first.recipe) {
        throw UsageError(std::format("{} was made with another recipe than {}: it has {} where that has {}",
                                     path.string(), firstPath.string(), findFirstDifference(file.recipe, first.recipe),
                                     findFirstDifference(first.recipe, file.recipe)));
    }
}

/// Where each rank came from, and what says whether they are of one run.
class RankRegistry
{
public:
    void add(const PartialLedger &part, const fs::path &path)
    {
        for (const PartialLedger::RankMetadata &rank : part.ranks) {
            if (const auto [known, isNew] = m_ranks.try_emplace(rank.number, &path); !isNew) {
                throw UsageError(std::format(
                    "rank {} is in both {} and {}. Name each part once, and put all captures of one rank in one part.",
                    rank.number, known->second->string(), path.string()));
            }
            if (rank.worldSize && !m_world.second)
                m_world = {*rank.worldSize, &path};
            if (rank.worldSize && *rank.worldSize != m_world.first) {
                throw UsageError(std::format("{} is of another run than {}: its world size is {}, not {}",
                                             path.string(), m_world.second->string(), *rank.worldSize, m_world.first));
            }
            for (const TimeRange capture : rank.captures)
                m_captures.emplace_back(capture, &path);
        }
    }

    void requireOneTime()
    {
        std::ranges::sort(m_captures);
        for (auto reached = m_captures.begin(), next = reached; next != m_captures.end(); ++next) {
            if (const Ns apart = next->first.start - reached->first.end; apart > hour) {
                throw UsageError(std::format("{} is of another run than {}: it was recorded {} later",
                                             next->second->string(), reached->second->string(),
                                             formatCount(divideTime(apart, hour), "hour")));
            }
            reached = next->first.end > reached->first.end ? next : reached;
        }
    }

private:
    std::map<int, const fs::path *> m_ranks;
    std::pair<int, const fs::path *> m_world{};
    std::vector<std::pair<TimeRange, const fs::path *>> m_captures;
};

} // namespace

PartFile mergeParts(const Paths &paths, const fs::path &output)
{
    const Paths files = listParts(paths, output);
    PartFile all;
    RankRegistry roll;
    for (const fs::path &path : files) {
        const PartFile file = readPart(path);
        if (&path == &files.front())
            all = {{}, file.recipe, file.program};
        requireAlike(file, path, all, files.front());
        roll.add(file.part, path);
        all.part.add(file.part);
    }
    roll.requireOneTime();
    return all;
}

RankRanges parseRanks(std::string_view text)
{
    RankRanges ranges;
    for (const std::string &item : std::vector<std::string>(absl::StrSplit(std::string(text), ','))) {
        const std::size_t dash = item.find('-');
        const auto first = parseInteger(item.substr(0, dash));
        const auto last = dash == std::string::npos ? first : parseInteger(item.substr(dash + 1));
        if (!first || last < first || *last >= std::numeric_limits<int>::max())
            throw UsageError(std::format("--ranks {}: write numbers and ranges, as in 0-7,16", text));
        ranges.emplace_back(*first, *last);
    }
    return ranges;
}

bool requireRanks(const PartialLedger &part, RankRanges expected)
{
    std::set<int> present;
    std::optional<int> world;
    for (const PartialLedger::RankMetadata &rank : part.ranks) {
        present.insert(rank.number);
        world = std::max(world, rank.worldSize);
    }
    const bool wereNamed = !expected.empty();
    if (!wereNamed)
        expected = {{0, std::max(std::max(world.value_or(0), 1) - 1, *present.rbegin())}};

    RankRanges missing;
    for (auto [next, last] : expected) {
        for (auto rank = present.lower_bound(next); rank != present.end() && *rank <= last; next = *rank++ + 1) {
            if (*rank > next)
                missing.emplace_back(next, *rank - 1);
        }
        if (next <= last)
            missing.emplace_back(next, last);
    }
    if (!missing.empty()) {
        throw UsageError(std::format("there is no part for {}.{}", formatRanks(missing),
                                     wereNamed ? "" : " If only some ranks were recorded, say which with --ranks."));
    }
    for (const int rank : present) {
        if (std::ranges::none_of(expected,
                                 [&](const auto &range) { return range.first <= rank && rank <= range.second; }))
            throw UsageError(std::format("there is a part for rank {}, which is not expected", rank));
    }
    return wereNamed || world;
}

} // namespace warptally
