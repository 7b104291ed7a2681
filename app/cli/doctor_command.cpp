#include "app/cli/commands.h"

#include "capture/client/diagnosis.h"
#include "capture/client/test_workload.h"

#include <print>

namespace warptally::cli {

void addDoctorCommand(CLI::App &app, int &status)
{
    CLI::App *command = app.add_subcommand("doctor", "Check that live capture works on this machine");
    // The child process that the capture check records.
    const CLI::Option *isWorkload = command->add_flag("--workload")->group("");
    command->callback([isWorkload, &status] {
        if (*isWorkload)
            return capture::runTestWorkload();
        for (const capture::MachineCheck &check : capture::checkMachine(true)) {
            constexpr std::array resultNames{"ok", "note", "FAILED", "skipped"};
            std::println("{:8} {:8} {}", check.name, resultNames.at(std::to_underlying(check.result)), check.detail);
            status = check.result == capture::MachineCheck::Result::Failed ? CheckFailed : status;
        }
    });
}

} // namespace warptally::cli
