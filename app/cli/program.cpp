#include "app/cli/program.h"

#include "app/cli/terminal.h"
#include "model/base/errors.h"
#include "model/base/text.h"

#include <CLI/CLI.hpp>

#include <format>

namespace warptally::cli {
namespace {

/// Lists the choices where a command that needs a second word has none, or a wrong one.
void requireSecondWord(const CLI::App &app)
{
    for (const CLI::App *command : app.get_subcommands()) {
        if (command->get_require_subcommand_min() == 0 || !command->get_subcommands().empty())
            continue;
        std::vector<std::string> names;
        for (const CLI::App *choice : command->get_subcommands({}))
            names.push_back(choice->get_name());
        throw UsageError(std::format("'{}' is followed by one of: {}", command->get_name(), joinText(names, ", ")));
    }
}

} // namespace

std::optional<int> parseOptions(CLI::App &app, int argc, char **argv)
{
    try {
        app.parse(argc, argv);
        return std::nullopt;
    } catch (const CLI::ParseError &error) {
        if (error.get_exit_code() != 0)
            requireSecondWord(app);
        return app.exit(error) == 0 ? Done : Usage;
    }
}

int reportingFailure(const std::function<int()> &program)
{
    try {
        return program();
    } catch (const InputError &error) {
        printMessage(error.what());
        return NothingRead;
    } catch (const std::bad_alloc &) {
        printMessage("there is not enough memory");
        return NothingRead;
    } catch (const std::exception &error) {
        printMessage(error.what());
        return Usage;
    }
}

} // namespace warptally::cli
