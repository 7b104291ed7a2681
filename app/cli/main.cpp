#include "app/cli/commands.h"
#include "app/cli/program.h"
#include "app/cli/window_launcher.h"
#include "model/base/errors.h"

#include <CLI/CLI.hpp>

#include <filesystem>
#include <format>

namespace warptally::cli {
namespace {

int run(int argc, char **argv)
{
    CLI::App app("Tells which part of a model took the GPU's time.", "warptally");
    app.set_version_flag("--version", "warptally " WARPTALLY_VERSION);
    int status = Done;
    app.require_subcommand(0, 1); // Or a directory called `capture` would be taken for a second command.
    addReportCommand(app, status);
    addTriageCommand(app, status);
    addDiffCommand(app, status);
    addCheckCommand(app, status);
    addQueryCommand(app, status);
    addMergeCommand(app, status);
    addCutCommand(app, status);
    addCaptureCommand(app, status);
    addAttachCommand(app, status);
    addDoctorCommand(app, status);

    // All else needs Qt, which this program must run without.
    const std::string first = argc > 1 ? argv[1] : "";
    const auto isFirst = [&](CLI::App *command) { return command->check_name(first); };
    const bool isOurs =
        first == "-h" || first == "--help" || first == "--version" || !app.get_subcommands(isFirst).empty();
    if (!isOurs && !app.get_subcommand("report")->get_subcommands(isFirst).empty() && !std::filesystem::exists(first))
        throw UsageError(std::format("'{0}' is a report: try warptally report {0}", first));
    if (!isOurs)
        launchWindow(std::span(argv, argc).subspan(1));
    app.add_subcommand("render", "Draw the timeline or the treemap as PNG or SVG, with no display");
    app.add_subcommand("demo", "Open the window on a synthetic capture");
    app.footer(
        "With no command, the window opens on the given traces, directories or recipe:\n"
        "  warptally traces/ [--recipe FILE]\n\n"
        "Traces are those of the PyTorch profiler, Nsight Systems (.nsys-rep, SQLite or CSV), Ascend, XLA or Chrome.");
    const std::optional<int> early = parseOptions(app, argc, argv);
    return early.value_or(status);
}

} // namespace
} // namespace warptally::cli

int main(int argc, char **argv)
{
    using namespace warptally::cli;
    return reportingFailure([&] { return run(argc, argv); });
}
