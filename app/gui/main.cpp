#include "app/cli/program.h"
#include "app/gui/main_window.h"
#include "app/gui/render_command.h"
#include "app/gui/theme.h"

#include <CLI/CLI.hpp>
#include <QApplication>

namespace warptally::gui {
namespace {

bool hasDisplay()
{
    return std::ranges::any_of(std::array{"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"},
                               [](const char *name) { return !qEnvironmentVariableIsEmpty(name); });
}

int run(int argc, char **argv)
{
    const bool renders = argc > 1 && std::string_view(argv[1]) == "render";
    const bool canShow = hasDisplay();
    if (renders || !canShow) {
        qputenv("QT_QPA_PLATFORM", "offscreen");
        qputenv("QT_LOGGING_RULES", "default.warning=false");
    }
    int qtArgumentCount = 1;
    const QApplication application(qtArgumentCount, argv);
    QApplication::setOrganizationName(QStringLiteral("warptally"));
    QApplication::setApplicationName(QStringLiteral("warptally"));
    QApplication::setDesktopFileName(QStringLiteral("org.warptally.Warptally"));

    CLI::App app("Opens the window on traces, directories of traces or a recipe.", "warptally");
    int status = cli::Done;
    std::vector<std::string> paths;
    std::string recipe;
    if (renders) {
        addRenderCommand(app, status);
    } else {
        app.add_option("PATH", paths, "Traces, directories of traces, or a recipe; `demo` opens a synthetic capture");
        app.add_option("--recipe", recipe, "Take windows and rules from this recipe")->type_name("FILE");
    }
    if (const std::optional<int> early = cli::parseOptions(app, argc, argv); early || renders)
        return early.value_or(status);
    if (!canShow)
        throw UsageError("the window needs a display; `warptally report` and `warptally render` do not");

    applyTheme(getPreferredTheme());
    MainWindow window;
    if (paths == std::vector<std::string>{"demo"} && recipe.empty())
        window.openDemo();
    else if (!paths.empty() || !recipe.empty())
        window.open({paths.begin(), paths.end()}, recipe);
    window.show();
    return QApplication::exec();
}

} // namespace
} // namespace warptally::gui

int main(int argc, char **argv)
{
    return warptally::cli::reportingFailure([&] { return warptally::gui::run(argc, argv); });
}
