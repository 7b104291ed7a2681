#include "tests/support/test_main.h"
#include "tests/support/window_driver.h"
#include "widgets/overview/overview_view.h"
#include "widgets/timeline/timeline_view.h"

#include <QMessageBox>

using namespace warptally;
using namespace warptally::testing;

namespace {

/// "100-900 1100-1900", in whole microseconds from the origin.
QString getWindows(WindowDriver &user, const char *name)
{
    QStringList parts;
    if (const WindowSet *windows = user.window.document().analysis().findSet(name)) {
        for (const TimeRange span : windows->spans)
            parts.append(QStringLiteral("%1-%2")
                             .arg(double(span.start - TraceBuilder::epoch) / us)
                             .arg(double(span.end - TraceBuilder::epoch) / us));
    }
    return parts.join(u' ');
}

QWidget &canvas(WindowDriver &user)
{
    return *user.window.workspace().overview().canvas();
}

} // namespace

class TestTimeWindows : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void init() { useScratchSettings(); }

    void createsSnapsMovesAndUndoes()
    {
        WindowDriver user;
        user.openFourSteps();
        QCOMPARE(getWindows(user, "steady"), "100-1100 1100-2100 2100-3100 3100-3900");
        QVERIFY(user.text("status").contains("proposed from the step marker"));

        user.drag(canvas(user), user.getWindowPoint(2, 1107 * us), user.getWindowPoint(2, 2093 * us));
        QCOMPARE(getWindows(user, "window"), "1100-2100");
        QCOMPARE(user.window.state().filter.activityFilter().windowSet, "window");
        user.drag(canvas(user), user.getWindowPoint(2, 1500 * us), user.getWindowPoint(2, 2506 * us));
        QCOMPARE(getWindows(user, "window"), "2100-3100");
        user.drag(canvas(user), user.getWindowPoint(2, 3100 * us), user.getWindowPoint(2, 3394 * us));
        QVERIFY2(getWindows(user, "window") == "2100-3390", "an edge snaps to the end of a range");
        user.drag(canvas(user), user.getWindowPoint(2, 95 * us), user.getWindowPoint(2, 1105 * us));
        QCOMPARE(getWindows(user, "window"), "100-1100 2100-3390");

        for (const char *expected : {"2100-3390", "2100-3100", "1100-2100", ""}) {
            user.press(Qt::Key_Z, Qt::ControlModifier);
            QCOMPARE(getWindows(user, "window"), expected);
        }
        QVERIFY(!user.window.isWindowModified());
        user.press(Qt::Key_Z, Qt::ControlModifier | Qt::ShiftModifier);
        QCOMPARE(getWindows(user, "window"), "1100-2100");
    }

    void updatesViewsDuringDrag()
    {
        WindowDriver user;
        user.openFourSteps();
        QTest::mousePress(&canvas(user), Qt::LeftButton, {}, user.getWindowPoint(0, 0).toPoint());
        QMouseEvent move(QEvent::MouseMove, user.getWindowPoint(0, 3050 * us), {}, Qt::NoButton, Qt::LeftButton, {});
        QApplication::sendEvent(&canvas(user), &move);
        user.waitUntilIdle();
        QVERIFY(user.text("unitHeading").contains("1.20 ms sum"));
        QTest::mouseRelease(&canvas(user), Qt::LeftButton);
    }

    void typesBoundsRenamesAndDeletes()
    {
        WindowDriver user;
        user.openFourSteps();
        user.chooseInContextMenu(canvas(user), user.getWindowPoint(1, 500 * us), {"Delete Window"});
        QCOMPARE(getWindows(user, "steady"), "1100-2100 2100-3100 3100-3900");
        QVERIFY(user.window.state().filter.windowSet().spec.marker);

        QTest::mouseDClick(&canvas(user), Qt::LeftButton, {}, user.getWindowPoint(1, 1500 * us).toPoint());
        user.fill("name", "decode");
        user.fill("marker", "absent");
        QVERIFY(user.text("matches").contains("matches no range"));
        for (const char *field : {"marker", "skip", "take"})
            user.fill(field, "");
        user.fill("bounds", "1500 : 1.25ms, 2 ms : 3 ms");
        user.answer("OK");
        QCOMPARE(getWindows(user, "decode"), "1.5-1250 2000-3000");
        QCOMPARE(getWindows(user, "steady"), "");

        user.chooseInContextMenu(canvas(user), user.getWindowPoint(1, 2500 * us), {"Delete Set"});
        QCOMPARE(user.window.document().analysis().sets.size(), 1U);
    }

    void keepsSetActiveOnUndoRename()
    {
        WindowDriver user;
        user.openFourSteps();
        QTest::mouseDClick(&canvas(user), Qt::LeftButton, {}, user.getWindowPoint(1, 1500 * us).toPoint());
        user.fill("name", "decode");
        user.answer("OK");
        QCOMPARE(user.window.state().filter.windowSet().spec.name, "decode");
        QVERIFY(user.window.state().filter.windowSet().spec.isSteps);
        user.press(Qt::Key_Z, Qt::ControlModifier);
        QCOMPARE(user.window.state().filter.windowSet().spec.name, "steady");
    }

    void makesWindowsFromTheTimeline()
    {
        WindowDriver user;
        user.openFourSteps();
        QWidget &timeline = *user.find<TimelineView>().viewport();
        user.chooseInContextMenu(timeline, user.getPoint(user.slice("mlp")), {"Make Windows from This Range"});
        QCOMPARE(getWindows(user, "mlp"), "500-800 1500-1800 2500-2800 3500-3800");

        user.click(timeline, user.getPoint(user.slice("ProfilerStep#1")));
        user.press(Qt::Key_M);
        user.click(timeline, user.getPoint(user.slice("sgemm_a")));
        user.press(Qt::Key_M, Qt::ShiftModifier);
        QCOMPARE(getWindows(user, "window"), "100-300 1000-2000");
    }

    void revertsInvalidEdit()
    {
        WindowDriver user;
        user.openFourSteps();
        user.window.document().setWindows({.name = "w", .marker = Pattern("absent")}, "bad");
        user.waitUntilIdle();
        QVERIFY(user.shown<QMessageBox>()->text().contains("matches no range"));
        QVERIFY(user.window.document().recipe() == Recipe());
        QCOMPARE(user.window.document().undoStack().count(), 0);
    }

    void zoomsTimelineFromOverview()
    {
        WindowDriver user;
        user.openFourSteps();
        user.drag(canvas(user), {user.getWindowPoint(0, 1000 * us).x(), 40},
                  {user.getWindowPoint(0, 2000 * us).x(), 40});
        const TimeRange view = user.window.state().viewport.view().shifted(-TraceBuilder::epoch);
        QVERIFY(std::abs(view.start - 1000 * us) < 5 * us && std::abs(view.end - 2000 * us) < 5 * us);
    }
};

WARPTALLY_REGISTER_TEST(TestTimeWindows)
#include "tst_time_windows.moc"
