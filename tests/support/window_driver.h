#pragma once

#include "app/gui/main_window.h"
#include "app/gui/workspace.h"
#include "tests/support/report_reader.h"

#include <QMenu>

namespace warptally::testing {

/// Four steps of 1,000 µs. In each, `attn` launches a `sgemm_a` of 200 µs at +100 and a `sgemm_b` of 100 µs at +320,
/// and `mlp` a `my_kernel` of 300 µs at +500. A copy of 50 µs follows at +850.
TraceBuilder makeFourSteps(int pid = 100);

/// Drives the real window as a user would. Every table in it is watched by Qt's model tester.
class WindowDriver
{
public:
    WindowDriver();

    /// Opens two ranks of `makeFourSteps`.
    void openFourSteps();
    void open(const Paths &paths);
    /// Waits until no job is running or queued.
    void waitUntilIdle();

    template <typename Widget>
    [[nodiscard]] Widget &find(const char *name = nullptr) const
    {
        auto *found = window.findChild<Widget *>(QLatin1String(name));
        if (!found)
            qFatal("the window has no %s", name ? name : Widget::staticMetaObject.className());
        return *found;
    }

    /// The dialog or menu that is showing.
    template <typename Widget>
    [[nodiscard]] Widget *shown() const
    {
        const auto all = window.findChildren<Widget *>();
        const auto found = std::ranges::find_if(all, &QWidget::isVisible);
        return found == all.end() ? nullptr : *found;
    }

    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {});
    void click(QWidget &widget, QPointF point = {});
    void drag(QWidget &widget, QPointF from, QPointF to, Qt::KeyboardModifiers modifiers = {});
    void trigger(const char *action);
    /// Chooses a view as it is listed.
    void showView(const QString &title);
    /// Follows entries, by their text, through a menu and its submenus.
    void choose(QMenu *menu, const QStringList &path);
    void chooseInContextMenu(QWidget &widget, QPointF point, const QStringList &path);
    /// Answers the file dialog that is showing.
    void pickFile(const std::filesystem::path &path);
    /// Replaces the text of a field in the dialog that is showing.
    void fill(const char *field, const QString &text);
    /// Presses the button of that text in the dialog that is showing.
    void answer(const QString &button);

    /// A table's rows, each as its cells joined with ` | `.
    [[nodiscard]] QStringList rows(const char *table) const;
    [[nodiscard]] QString text(const char *name) const;
    /// The middle of the treemap's tile with this label.
    [[nodiscard]] QPointF tile(const std::string &label) const;
    /// The n-th slice of that name in a rank.
    [[nodiscard]] EventRef slice(const std::string &name, int occurrence = 0, RankId rank = {});
    [[nodiscard]] QPointF getPoint(EventRef slice) const;
    /// A point on a time window lane, at a time from the origin.
    [[nodiscard]] QPointF getWindowPoint(std::size_t lane, Ns time);

    TemporaryDirectory directory;
    gui::MainWindow window;
};

/// Keeps the user's own settings and cache out of a test. Call it before any window is made.
void useScratchSettings();

} // namespace warptally::testing
