#include "app/cli/input_options.h"
#include "app/cli/terminal.h"
#include "loaders/json/trace_subset.h"
#include "model/base/text.h"

#include <CLI/CLI.hpp>

#include <format>

namespace warptally::cli {

void addCutCommand(CLI::App &app, int &status)
{
    struct Options {
        InputOptions input;
        std::string directory;
    };
    const auto options = std::make_shared<Options>();
    CLI::App *command = app.add_subcommand("cut", "Write a small trace of one window set, a file for each rank");
    options->input.addTo(*command);
    command->add_option("-o,--output", options->directory, "The directory to write into")->type_name("DIR")->required();
    command->footer("Example:\n  warptally cut traces/ --in steady -o steady/");
    command->callback([options, &status] {
        const Analysis &analysis = options->input.open(options->directory);
        analysis.trace->requireTimeline("A cut");
        const auto files =
            exportTraceSubset(*analysis.activityTable, analysis.set(options->input.setName()), options->directory, {});
        printMessage(std::format("wrote {} to {}", formatCount(std::ssize(files), "file"), options->directory));
        status = getExitStatus(analysis);
    });
}

} // namespace warptally::cli
