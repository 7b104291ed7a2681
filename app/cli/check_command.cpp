#include "app/cli/input_options.h"
#include "app/cli/terminal.h"
#include "model/analysis/kernel_counts.h"
#include "model/base/output_file.h"
#include "model/base/text.h"
#include "model/reports/report_kind.h"

#include <CLI/CLI.hpp>

#include <format>

namespace warptally::cli {
namespace {

ExitStatus check(const Analysis &analysis, const WindowSet &windows)
{
    std::string text;
    int checks = 1;
    int failures = 0;
    for (const CountAssertionResult &result : evaluateCountAssertions(analysis, windows, analysis.recipe.counters)) {
        const std::optional<std::int64_t> &expect = result.counter->expect;
        text += std::format("{:6}  {}: {}found {}\n",
                            !expect          ? "-"
                            : result.fails() ? "FAILED"
                                             : "ok",
                            escapeControlCharacters(result.counter->name),
                            expect ? std::format("expected {}, ", *expect) : "", result.found);
        checks += int(expect.has_value());
        failures += int(result.fails());
    }
    const std::vector<std::string> missing = findCheckObstacles(analysis, windows);
    text += missing.empty()
                ? "ok      no data is missing\n"
                : std::format("FAILED  data is missing. {}\n", escapeControlCharacters(joinText(missing, " ")));
    failures += int(!missing.empty());
    writeToStandardOutput(text + std::format("{} of {} passed in {}\n", checks - failures, formatCount(checks, "check"),
                                             escapeControlCharacters(windows.spec.name)));
    if (checks == 1)
        printMessage("note: the recipe has no [[counter]] with 'expect', so only the trace's completeness was checked");
    return failures > 0 ? CheckFailed : Done;
}

} // namespace

void addCheckCommand(CLI::App &app, int &status)
{
    struct Options {
        InputOptions input;
        std::string output;
    };
    const auto options = std::make_shared<Options>();
    CLI::App *command = app.add_subcommand(
        "check", "Compare the recipe's counters with what they expect; exit 1 if one fails or data is missing");
    options->input.addTo(*command);
    command
        ->add_option("-o,--output", options->output,
                     "Also write the kernel counts; the format follows the file extension")
        ->type_name("FILE");
    command->footer("Example:\n  warptally check traces/ --recipe ci.toml --in steady");
    command->callback([options, &status] {
        const Analysis &analysis = options->input.open(options->output);
        const WindowSet &windows = analysis.set(options->input.setName());
        if (const Progress progress; !options->output.empty())
            writeFile(options->output,
                      writeReport(censusReport, {analysis, windows, progress}, getFormat(options->output)));
        status = check(analysis, windows);
    });
}

} // namespace warptally::cli
