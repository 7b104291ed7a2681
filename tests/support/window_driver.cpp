#include "tests/support/window_driver.h"

#include "widgets/overview/overview_view.h"
#include "widgets/reports/view_list.h"
#include "widgets/table_view.h"
#include "widgets/timeline/timeline_view.h"
#include "widgets/treemap/treemap_view.h"

#include <QAbstractItemModelTester>
#include <QAbstractItemView>
#include <QApplication>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSettings>
#include <QTextEdit>

namespace warptally::testing {

TraceBuilder makeFourSteps(int pid)
{
    TraceBuilder builder{};
    builder.pid = builder.tid = pid;
    for (Ns step = 0; step < 4; ++step) {
        const auto getSpan = [step](Ns from, Ns to) {
            return TimeRange{(1000 * step + from) * microsecond, (1000 * step + to) * microsecond};
        };
        builder.range("ProfilerStep#" + std::to_string(step), getSpan(0, 1000))
            .slice("python_function", "model.py(9): forward", getSpan(5, 400));
        builder.range("attn", getSpan(10, 200)).op("aten::mm", getSpan(20, 190), R"("Input Dims": [[8, 4], [4, 2]])");
        builder.kernel("sgemm_a", getSpan(30, 30).start, getSpan(100, 300))
            .kernel("sgemm_b", getSpan(100, 100).start, getSpan(320, 420));
        builder.range("mlp", getSpan(210, 390)).kernel("my_kernel<int>", getSpan(220, 220).start, getSpan(500, 800));
        builder.call(getSpan(410, 410).start, "cudaMemcpyAsync")
            .activity("Memcpy DtoH", getSpan(850, 900), "gpu_memcpy");
    }
    return builder;
}

void useScratchSettings()
{
    static const TemporaryDirectory home;
    for (const char *variable : {"XDG_CONFIG_HOME", "XDG_CACHE_HOME"})
        qputenv(variable, home.path().c_str());
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, home.path().c_str());
    QApplication::setOrganizationName(QStringLiteral("warptally"));
    QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    QSettings().clear();
}

WindowDriver::WindowDriver()
{
    for (TableView *view : window.findChildren<TableView *>())
        new QAbstractItemModelTester(view->model(), view);
    // The platform that tests run on has a small screen.
    if (!QSettings().contains(QStringLiteral("geometry")))
        window.resize(1440, 900);
    window.show();
    window.activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(&window));
}

void WindowDriver::openFourSteps()
{
    directory.write("run/rank0.json.gz", gzip(makeFourSteps(100).json()));
    directory.write("run/rank1.json.gz", gzip(makeFourSteps(101).json()));
    open({directory.path("run")});
}

void WindowDriver::open(const Paths &paths)
{
    window.open(paths);
    waitUntilIdle();
}

void WindowDriver::waitUntilIdle()
{
    for (int calm = 0; calm < 3; calm = Job::anyBusy() ? 0 : calm + 1)
        QTest::qWait(1);
}

void WindowDriver::press(Qt::Key key, Qt::KeyboardModifiers modifiers)
{
    if (!shown<QDialog>() && QApplication::activeWindow() != &window) {
        window.activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(&window));
    }
    QTest::keyClick(QApplication::focusWidget(), key, modifiers);
    waitUntilIdle();
}

void WindowDriver::click(QWidget &widget, QPointF point)
{
    QTest::mouseClick(&widget, Qt::LeftButton, {}, point.toPoint());
    waitUntilIdle();
}

void WindowDriver::drag(QWidget &widget, QPointF from, QPointF to, Qt::KeyboardModifiers modifiers)
{
    QTest::mousePress(&widget, Qt::LeftButton, modifiers, from.toPoint());
    for (const QPointF point : {(from + to) / 2, to}) {
        QMouseEvent move(QEvent::MouseMove, point.toPoint(), widget.mapToGlobal(point), Qt::NoButton, Qt::LeftButton,
                         modifiers);
        QApplication::sendEvent(&widget, &move);
        waitUntilIdle();
    }
    QTest::mouseRelease(&widget, Qt::LeftButton, modifiers, to.toPoint());
    waitUntilIdle();
}

void WindowDriver::showView(const QString &title)
{
    const auto &entries = window.workspace().views().getEntries();
    const auto entry = std::ranges::find(entries, title, &ViewList::Entry::title);
    QVERIFY2(entry != entries.end(), qPrintable(title));
    window.workspace().showView(entry->id);
    waitUntilIdle();
}

void WindowDriver::trigger(const char *action)
{
    find<QAction>(action).trigger();
    waitUntilIdle();
}

void WindowDriver::choose(QMenu *menu, const QStringList &path)
{
    QVERIFY(menu);
    QMenu *top = menu;
    Q_EMIT menu->aboutToShow();
    for (const QString &text : path) {
        const QList<QAction *> actions = menu->actions();
        const auto found =
            std::ranges::find_if(actions, [&](const QAction *action) { return action->text().startsWith(text); });
        QVERIFY2(found != actions.end() && (*found)->isEnabled(), qPrintable(text));
        if (QMenu *submenu = QMenu::menuInAction(*found))
            menu = submenu;
        else
            (*found)->trigger();
    }
    top->close();
    waitUntilIdle();
}

void WindowDriver::chooseInContextMenu(QWidget &widget, QPointF point, const QStringList &path)
{
    QContextMenuEvent event(QContextMenuEvent::Mouse, point.toPoint(), widget.mapToGlobal(point.toPoint()));
    QApplication::sendEvent(&widget, &event);
    choose(shown<QMenu>(), path);
}

void WindowDriver::pickFile(const std::filesystem::path &path)
{
    QDialog *dialog = shown<QFileDialog>();
    QVERIFY(dialog);
    dialog->findChild<QLineEdit *>(QStringLiteral("fileNameEdit"))->setText(path.c_str());
    dialog->accept();
    waitUntilIdle();
}

void WindowDriver::fill(const char *field, const QString &text)
{
    QVERIFY(shown<QDialog>());
    shown<QDialog>()->findChild<QLineEdit *>(QLatin1String(field))->setText(text);
    waitUntilIdle();
}

void WindowDriver::answer(const QString &button)
{
    QVERIFY(shown<QDialog>());
    const auto buttons = shown<QDialog>()->findChildren<QPushButton *>();
    const auto found = std::ranges::find_if(
        buttons, [&](const QPushButton *candidate) { return candidate->text().remove(u'&').contains(button); });
    QVERIFY2(found != buttons.end(), qPrintable(button));
    (*found)->click();
    waitUntilIdle();
}

QStringList WindowDriver::rows(const char *table) const
{
    const QAbstractItemModel &model = *find<QAbstractItemView>(table).model();
    QStringList all;
    for (int row = 0; row < model.rowCount(); ++row) {
        QStringList cells;
        for (int column = 0; column < model.columnCount(); ++column)
            cells.append(model.index(row, column).data().toString());
        all.append(cells.join(QLatin1String(" | ")));
    }
    return all;
}

QString WindowDriver::text(const char *name) const
{
    const auto *heading = window.findChild<QTextEdit *>(QLatin1String(name));
    return heading ? heading->toPlainText() : find<QLabel>(name).text();
}

QPointF WindowDriver::tile(const std::string &label) const
{
    for (const TreemapScene::Box &box : find<TreemapView>().scene().boxes()) {
        if (box.mergedTileCount == 0 && box.tile->path.back().label == label)
            return box.rect.center();
    }
    qFatal("the treemap has no tile %s", label.c_str());
}

EventRef WindowDriver::slice(const std::string &name, int occurrence, RankId rank)
{
    const Rank &slices = window.document().trace().ranks[rank];
    for (const TrackId track : slices.tracks.ids()) {
        for (Row row = 0; row < slices.tracks[track].size(); ++row) {
            if (slices.type({track, row}).name == name && occurrence-- == 0)
                return {rank, {track, row}};
        }
    }
    qFatal("the trace has no slice %s", name.c_str());
}

QPointF WindowDriver::getPoint(EventRef slice) const
{
    return window.workspace().timeline().getRect(slice).value().center();
}

QPointF WindowDriver::getWindowPoint(std::size_t lane, Ns time)
{
    const OverviewView &overview = window.workspace().overview();
    return {overview.scale().getX(window.document().trace().origin() + time),
            double(overview.laneRect(lane).center().y())};
}

} // namespace warptally::testing
