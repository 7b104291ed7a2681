#include "loaders/json/metadata.h"

#include "loaders/json/capture_notes.h"
#include "model/base/text.h"

#include <nlohmann/json.hpp>

#include <set>

namespace warptally {
namespace {

using nlohmann::json;

std::optional<std::int64_t> getInteger(const json &value)
{
    const std::string text = value.is_string() ? value.get<std::string>() : value.is_number() ? value.dump() : "";
    return parseWholeNumber(text);
}

std::optional<int> countIn(const json &object, const char *key)
{
    const std::int64_t value = object.contains(key) ? getInteger(object[key]).value_or(-1) : -1;
    return value >= 0 && value < std::numeric_limits<int>::max() / 2 ? std::optional(int(value)) : std::nullopt;
}

void readDistributedInfo(const json &info, ParsedProcess &file)
{
    file.statedRank = countIn(info, "rank");
    file.builder.rank.worldSize = countIn(info, "world_size");
}

void readDevices(const json &devices, ParsedProcess &file)
{
    std::set<int> capabilities;
    for (const json &device : devices) {
        capabilities.insert(10 * std::min(countIn(device, "computeMajor").value_or(0), 1000) +
                            countIn(device, "computeMinor").value_or(0));
        const auto id = countIn(device, "id");
        if (id && device.contains("name") && device["name"].is_string())
            file.builder.rank.deviceNames[std::to_string(*id)] = device["name"];
    }
    file.builder.rank.computeCapability = capabilities.size() == 1 ? *capabilities.begin() : 0;
}

void readBase(const json &base, ParsedProcess &file)
{
    if (base.is_string() || base.is_number())
        file.base = parseDecimalTime(base.is_string() ? base.get<std::string>() : base.dump(), 0);
}

void readHost(const json &host, ParsedProcess &file)
{
    if (host.is_string())
        file.builder.rank.host = host;
}

} // namespace

void readMetadata(std::string_view key, std::string_view text, ParsedProcess &file)
{
    static const std::map<std::string_view, void (*)(const json &, ParsedProcess &)> readers{
        {"distributedInfo", readDistributedInfo},
        {"deviceProperties", readDevices},
        {"computeProperties", readDevices},
        {"baseTimeNanoseconds", readBase},
        {"host_name", readHost},
        {captureNotesKey, readCaptureNotes},
    };
    const auto reader = readers.find(key);
    if (reader == readers.end())
        return;
    const json value = json::parse(text, nullptr, false);
    if (!value.is_discarded())
        reader->second(value, file);
    else
        ++file.builder.rank.health.repaired;
}

} // namespace warptally
