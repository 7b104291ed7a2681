#include "model/items/colors.h"
#include "model/items/qt_text.h"
#include "tests/support/test_main.h"
#include "tests/support/window_driver.h"
#include "widgets/timeline/timeline_view.h"

#include <QAbstractItemView>
#include <QDialog>
#include <QLineEdit>
#include <QScrollBar>
#include <QTextDocumentFragment>
#include <QToolButton>
#include <QToolTip>

using namespace warptally;
using namespace warptally::testing;

namespace {

QStringList getShownTracks(WindowDriver &user)
{
    const TimelineView &view = user.find<TimelineView>();
    QStringList titles;
    for (const TimelineLayout::Slot &slot :
         view.trackLayout().slotsIn(0, view.viewport()->height(), view.verticalScrollBar()->value()))
        titles.append(toQt(user.window.document().index()->timelineTracks[slot.timelineTrack].title) +
                      (slot.pinned ? " (pinned)" : ""));
    return titles;
}

QColor getColor(WindowDriver &user, EventRef slice)
{
    const TimelineView &view = user.find<TimelineView>();
    return view.viewport()->grab().toImage().pixelColor((view.getRect(slice)->topLeft() + QPointF(3, 2)).toPoint());
}

} // namespace

class TestTimelineView : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void init() { useScratchSettings(); }

    void zoomsAboutThePointerAndPans()
    {
        WindowDriver user;
        user.openFourSteps();
        auto &view = user.find<TimelineView>();
        const ViewState &state = user.window.state();
        const TimeRange whole = state.viewport.view();
        const Ns underPointer = view.scale().timeAt(400);
        QWheelEvent wheel({400, 60}, {}, {}, {0, 480}, {}, Qt::ControlModifier, Qt::NoScrollPhase, false);
        QApplication::sendEvent(view.viewport(), &wheel);
        QVERIFY(state.viewport.view().length() < whole.length() / 3);
        QVERIFY(std::abs(view.scale().timeAt(400) - underPointer) <= 1);

        user.drag(*view.viewport(), {400, 60}, {300, 60}, Qt::ShiftModifier);
        QVERIFY(std::abs(view.scale().timeAt(300) - underPointer) <= 1);
        const TimeRange before = state.viewport.view();
        user.press(Qt::Key_D);
        QVERIFY(state.viewport.view().start > before.start);
        user.press(Qt::Key_A);
        QVERIFY(state.viewport.view() == before);
        user.press(Qt::Key_W);
        QVERIFY(state.viewport.view().length() < before.length());
        user.press(Qt::Key_S);
        QVERIFY(std::abs(state.viewport.view().length() - before.length()) <= 2);
        user.press(Qt::Key_F, Qt::ShiftModifier);
        QVERIFY(state.viewport.view() == whole);
    }

    void showsDetailsAndFollowsLinks()
    {
        WindowDriver user;
        user.openFourSteps();
        auto &view = user.find<TimelineView>();
        const ViewState &state = user.window.state();
        user.click(*view.viewport(), user.getPoint(user.slice("sgemm_a", 1)));
        const QStringList details = user.rows("details");
        for (const char *row : {"Start | 1.1 ms", "Duration | 200 µs", "Unit | attn: aten::mm", "Method | context",
                                "Launch | cudaLaunchKernel", "grid | [4, 1, 1]", "Python | model.py(9): forward"})
            QVERIFY2(details.contains(row), row);
        QVERIFY(view.flows() == (std::vector{std::pair(user.slice("cudaLaunchKernel", 3), user.slice("sgemm_a", 1))}));

        user.press(Qt::Key_Period);
        QVERIFY(state.selection.slice() == user.slice("sgemm_b", 1));
        user.press(Qt::Key_Comma);
        user.press(Qt::Key_BracketLeft);
        QVERIFY(state.selection.slice() == user.slice("cudaLaunchKernel", 3));
        user.press(Qt::Key_BracketRight);
        user.press(Qt::Key_F);
        QVERIFY(state.viewport.view() == (TimeRange{1090'000, 1310'000}.shifted(TraceBuilder::epoch)));

        auto &table = user.find<QAbstractItemView>("details");
        user.click(*table.viewport(),
                   table.visualRect(table.model()->index(int(details.indexOf("Operator | aten::mm")), 1)).center());
        QVERIFY(state.selection.slice() == user.slice("aten::mm", 1));
        user.press(Qt::Key_Escape);
        QVERIFY(!state.selection.slice());
    }

    void escapesNamesInTooltips()
    {
        WindowDriver user;
        user.openFourSteps();
        QMouseEvent move(QEvent::MouseMove, user.getPoint(user.slice("my_kernel<int>")), {9, 9}, Qt::NoButton, {}, {});
        QApplication::sendEvent(user.find<TimelineView>().viewport(), &move);
        QCOMPARE(QTextDocumentFragment::fromHtml(QToolTip::text()).toPlainText(),
                 "300 µs kernel, rank 0\nother · mlp\nmy_kernel<int>");
    }

    void addsUpAnArea()
    {
        WindowDriver user;
        user.openFourSteps();
        QWidget &viewport = *user.find<TimelineView>().viewport();
        const QPointF end = user.getPoint(user.slice("sgemm_b"));
        user.drag(viewport, {gutterWidth + 5, end.y()}, end);
        QVERIFY2(user.text("sliceHeading").contains("2 slices · 300 µs sum · 300 µs busy"),
                 qPrintable(user.text("sliceHeading")));
        user.drag(viewport, end, user.getPoint(user.slice("my_kernel<int>")));
        QCOMPARE(user.rows("details").first(), "my_kernel<int> | 1 | 300.0 µs | 300.0 µs | 50.0%");
    }

    void searchesAndSteps()
    {
        WindowDriver user;
        user.openFourSteps();
        user.press(Qt::Key_F, Qt::ControlModifier);
        QTest::keyClicks(QApplication::focusWidget(), "SGEMM_a");
        user.waitUntilIdle();
        QCOMPARE(user.text("searchCount"), "8 matches");
        QCOMPARE(getColor(user, user.slice("sgemm_a")), getCategoryColor("gemm"));
        QVERIFY(getColor(user, user.slice("sgemm_b")) != getCategoryColor("gemm"));
        user.press(Qt::Key_Return);
        user.press(Qt::Key_Return);
        QCOMPARE(user.text("searchCount"), "2 of 8");
        QVERIFY(user.window.state().selection.slice() == user.slice("sgemm_a", 0, RankId{1}));
        user.press(Qt::Key_Return, Qt::ShiftModifier);
        QCOMPARE(user.text("searchCount"), "1 of 8");
        user.press(Qt::Key_Escape);
        QVERIFY(!user.window.state().selection.highlights());
    }

    void foldsPinsHidesAndFilters()
    {
        WindowDriver user;
        user.openFourSteps();
        QWidget &viewport = *user.find<TimelineView>().viewport();
        QCOMPARE(getShownTracks(user), (QStringList{"Rank 0", "Rank 1", "Rank 0", "Stream 7", "Ranges", "Operators",
                                                    "API calls", "Python", "Queue depth", "Launch delay"}));
        user.chooseInContextMenu(viewport, user.getPoint(user.slice("aten::mm")), {"Hide Track"});
        QVERIFY(!getShownTracks(user).contains("Operators"));
        user.trigger("showAllTracks");
        user.chooseInContextMenu(viewport, user.getPoint(user.slice("aten::mm")), {"Pin Track"});
        user.trigger("foldRanks");
        QCOMPARE(getShownTracks(user), (QStringList{"Rank 0", "Rank 1", "Operators (pinned)"}));
        user.click(viewport, {20, user.getPoint(user.slice("sgemm_a", 0, RankId{1})).y()});
        QVERIFY(getShownTracks(user).contains("API calls"));

        user.press(Qt::Key_P, Qt::ControlModifier);
        QTest::keyClicks(QApplication::focusWidget(), "stream");
        QCOMPARE(getShownTracks(user), (QStringList{"Rank 0", "Stream 7", "Rank 1", "Stream 7", "Operators (pinned)"}));
    }

    void drawsOverlappingKernelsAndColorsThem()
    {
        WindowDriver user;
        user.open({user.directory.write(
            "t.json", TraceBuilder().kernel("sgemm", 0, {100, 600}).kernel("ncclKernel", 0, {300, 900}).json())});
        QCOMPARE(getColor(user, user.slice("sgemm")), getCategoryColor("gemm"));
        QCOMPARE(getColor(user, user.slice("ncclKernel")), getCategoryColor("nccl"));
        QVERIFY(user.getPoint(user.slice("sgemm")).y() < user.getPoint(user.slice("ncclKernel")).y());
        user.trigger("byStream");
        QCOMPARE(getColor(user, user.slice("sgemm")), getColor(user, user.slice("ncclKernel")));
    }

    void fitsManyRanksOnScreen()
    {
        WindowDriver user;
        for (int rank = 0; rank < 128; ++rank)
            user.directory.write("rank" + std::to_string(rank) + ".json", makeFourSteps(rank + 1).json());
        user.open({user.directory.path()});
        user.press(Qt::Key_Q);
        QCOMPARE(getShownTracks(user).size(), 128);
        QCOMPARE(user.find<TimelineView>().verticalScrollBar()->maximum(), 0);
    }

    void runsCommandFromPalette()
    {
        WindowDriver user;
        user.openFourSteps();
        user.press(Qt::Key_P, Qt::ControlModifier | Qt::ShiftModifier);
        auto *text = user.shown<QDialog>()->findChild<QLineEdit *>();
        QTest::keyClicks(text, "colour unit");
        QTest::keyClick(text, Qt::Key_Return);
        QTRY_VERIFY(user.window.state().viewport.colorMode() == Viewport::ColorMode::Unit);
    }
};

WARPTALLY_REGISTER_TEST(TestTimelineView)
#include "tst_timeline_view.moc"
