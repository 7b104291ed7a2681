#include "tests/support/report_schema.h"

#include <nlohmann/json.hpp>

// The implicit constructor of nlohmann::json tests whether these wrappers are ranges while their iterators are still
// incomplete, which is an error in libstdc++ 16. A serializer without `to_json` rules the conversion out first.
namespace valijson::adapters {
class NlohmannJsonArray;
class NlohmannJsonObject;
} // namespace valijson::adapters
template <>
struct nlohmann::adl_serializer<valijson::adapters::NlohmannJsonArray> {
};
template <>
struct nlohmann::adl_serializer<valijson::adapters::NlohmannJsonObject> {
};

#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include <fstream>

namespace warptally::testing {
namespace {

const nlohmann::json *readSchema(const std::string &file)
{
    static std::map<std::string, nlohmann::json> schemas;
    if (!schemas.contains(file))
        schemas[file] = nlohmann::json::parse(std::ifstream(WARPTALLY_SOURCE_DIR "/resources/schemas/" + file));
    return &schemas[file];
}

} // namespace

std::string schemaFaults(const std::string &report)
{
    using Adapter = valijson::adapters::NlohmannJsonAdapter;
    const auto json = nlohmann::json::parse(report);
    const std::string name = json.at("schema");
    const std::size_t kind = name.find('.') + 1;
    nlohmann::json own = *readSchema(name.substr(kind, name.find('/') - kind) + ".schema.json");
    // Valijson does not follow a reference to a file beside the schema.
    own["allOf"][0] = *readSchema(own["allOf"][0]["$ref"]);

    valijson::Schema schema;
    valijson::SchemaParser().populateSchema(Adapter(own), schema);
    valijson::ValidationResults results;
    valijson::Validator().validate(schema, Adapter(json), &results);
    std::string faults;
    for (const valijson::ValidationResults::Error &error : results) {
        for (const std::string &step : error.context)
            faults += step;
        faults += ": " + error.description + '\n';
    }
    return faults;
}

} // namespace warptally::testing
