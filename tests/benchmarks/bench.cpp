// Times every command and the window. Each argument is a trace or a directory; with none, it makes synthetic ones.
#include "app/demo/synthetic_capture.h"
#include "app/gui/theme.h"
#include "tests/benchmarks/measure.h"
#include "tests/support/window_driver.h"

#include <QApplication>

using namespace warptally;
using namespace warptally::testing;

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape): terminating prints the error.
{
    const QApplication application(argc, argv);
    useScratchSettings();
    gui::applyTheme(gui::Theme::Light);
    Paths traces(argv + 1, argv + argc);
    const TemporaryDirectory directory;
    if (traces.empty()) {
        for (const auto &[name, shape] :
             {std::pair("synthetic-small", demo::CaptureShape{.ranks = 4, .steps = 5, .layers = 40}),
              {"synthetic-dense", {.ranks = 1, .steps = 480, .layers = 40}},
              {"synthetic-128-ranks", {.ranks = 128, .steps = 4, .layers = 16}}})
            demo::writeSyntheticCapture(traces.emplace_back(directory.path(name)), shape);
    }
    // Commands first: a child's peak memory includes that of this process when it starts.
    std::vector<double> ledgerTimes(traces.size());
    std::ranges::transform(traces, ledgerTimes.begin(), benchCommands);
    for (std::size_t index = 0; index < traces.size(); ++index)
        benchWindow(traces[index], ledgerTimes[index]);
}
