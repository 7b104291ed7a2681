#include "app/cli/input_options.h"
#include "app/cli/output_options.h"
#include "app/cli/terminal.h"
#include "model/reports/tuning_reports.h"

#include <CLI/CLI.hpp>

#include <format>

namespace warptally::cli {
namespace {

struct TriageOptions {
    InputOptions input;
    OutputOptions output;
};

/// Labels tell sources apart where they can, and paths where they cannot.
void disambiguateNames(std::vector<TriageSource> &sources, const std::vector<std::string> &paths)
{
    std::map<std::string, int> uses;
    for (const TriageSource &source : sources)
        ++uses[source.name];
    std::map<std::string, int> seen;
    for (std::size_t index = 0; index < sources.size(); ++index) {
        std::string &name = sources[index].name;
        name = uses[name] > 1 ? paths[index] : name;
        if (const int earlier = seen[name]++; earlier > 0)
            name += std::format(" ({})", earlier + 1);
    }
}

ExitStatus triage(const TriageOptions &options)
{
    std::vector<TriageSource> sources;
    std::vector<std::string> paths;
    std::vector<Source> unread;
    ExitStatus status = Done;
    for (std::size_t index = 0; index < std::max<std::size_t>(options.input.paths.size(), 1); ++index) {
        InputOptions one = options.input;
        if (!one.paths.empty())
            one.paths = {options.input.paths[index]};
        try {
            const Analysis &analysis = one.open(options.output.path);
            const WindowSet &windows = analysis.set(one.setName());
            sources.push_back({analysis.label(), &analysis, &windows, triageKernels(analysis, windows, {})});
            paths.push_back(one.paths.empty() ? one.recipe : one.paths.front());
            status = std::max(status, getExitStatus(analysis));
        } catch (const InputError &error) {
            if (unread.size() + 1 >= options.input.paths.size())
                throw;
            printMessage(std::format("warning: {}", error.what()));
            unread.push_back({.path = normalizePath(one.paths.front()), .errorMessage = error.what()});
            status = PartlyRead;
        }
    }
    disambiguateNames(sources, paths);
    const auto validityWarnings =
        sources.size() > 1 ? validateSources(sources) : std::vector<std::vector<std::string>>();
    for (std::size_t index = 0; index < validityWarnings.size(); ++index) {
        for (const std::string &validityWarning : validityWarnings[index])
            printMessage(std::format("warning: {}: {}", sources[index].name, validityWarning));
    }
    options.output.write(writeTriage(sources, unread, options.output.format()));
    return status;
}

} // namespace

void addTriageCommand(CLI::App &app, int &status)
{
    const auto options = std::make_shared<TriageOptions>();
    CLI::App *command = app.get_subcommand("report")->add_subcommand(triageReport.name, triageReport.purpose);
    options->input.addTo(*command);
    options->output.addTo(*command);
    command->footer("Each PATH is one source; give a run of several ranks as its directory.\n\nExample:\n"
                    "  warptally report triage before/ after/ --in steady --ncu cards.csv --format md");
    command->callback([options, &status] { status = triage(*options); });
}

} // namespace warptally::cli
