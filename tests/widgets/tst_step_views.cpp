#include "tests/support/multi_rank_trace_builder.h"
#include "tests/support/test_main.h"
#include "tests/support/window_driver.h"
#include "widgets/charts/heat_map.h"
#include "widgets/charts/step_chart.h"
#include "widgets/details/findings_pane.h"
#include "widgets/reports/report_display.h"
#include "widgets/timeline/timeline_view.h"
#include "widgets/treemap/breakdown_pane.h"

#include <QCheckBox>
#include <QPlainTextEdit>
#include <QPushButton>

using namespace warptally;
using namespace warptally::testing;

namespace {

/// Rank 2 is slow, and its clock is 5 ms ahead.
void openJob(WindowDriver &user)
{
    MultiRankTraceBuilder{.offsets = {{2, 5 * millisecond}}}.write(user.directory);
    user.open({user.directory.path()});
}

ReportDisplay &showReportView(WindowDriver &user, const char *title)
{
    user.showView(title);
    user.waitUntilIdle();
    const auto pages = user.window.findChildren<ReportDisplay *>();
    return **std::ranges::find_if(pages, &QWidget::isVisible);
}

const Series &getSeries(WindowDriver &user, const std::string &title)
{
    return std::ranges::find(user.window.document().index()->timelineTracks, title, &TimelineTrack::title)->series;
}

} // namespace

class TestStepViews : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void init() { useScratchSettings(); }

    void navigatesFromEveryRow()
    {
        WindowDriver user;
        openJob(user);
        for (const char *title : {"Time", "Steps", "Collectives", "Critical path"}) {
            const Report &report = showReportView(user, title).report();
            QVERIFY(!report.tables.front().rows.empty());
            for (const ReportTable &table : report.tables) {
                for (const ReportTable::Entry &row : table.rows)
                    QVERIFY2(row.target.index() != 0 && row.cells.size() == table.columns.size(), table.title.c_str());
            }
        }
    }

    void navigatesFromInitialFindings()
    {
        WindowDriver user;
        TraceBuilder builder;
        builder.kernel("a", 0, {10, 100'000})
            .range("<b>load</b>", {90'000, 5'100'000})
            .kernel("b", 5'100'000, {5'100'100, 5'200'000});
        user.open({user.directory.write("t.json", builder.json())});
        auto &pane = user.find<FindingsPane>();
        QVERIFY(pane.isVisible());
        QVERIFY(pane.toPlainText().contains("5 ms") && pane.toPlainText().contains("for the host in <b>load</b>."));
        Q_EMIT pane.anchorClicked(QUrl("#0"));
        user.waitUntilIdle();
        QVERIFY(user.find<QWidget>("time").isVisible());
        QCOMPARE(user.window.state().selection.area().value().span,
                 (TimeRange{100'000, 5'100'100}.shifted(TraceBuilder::epoch)));
    }

    void comparesClickedStep()
    {
        WindowDriver user;
        user.openFourSteps();
        showReportView(user, "Steps");
        auto &chart = user.find<StepChart>();
        user.click(*chart.findChild<QWidget *>(), chart.getPoint(3));
        user.waitUntilIdle();
        QVERIFY(user.text("stepsSummary").contains("Step 3 took 200.0 µs less than the median"));
        QVERIFY(user.rows("steps").contains("host late | 0 ns | 130.0 µs | -130.0 µs"));
        QVERIFY(user.window.state().viewport.view().contains(TraceBuilder::epoch + 3500 * microsecond));
        QVERIFY(user.window.state().viewport.view().length() < millisecond);
    }

    void navigatesFromHeatMapAndAlignsClocks()
    {
        WindowDriver user;
        openJob(user);
        showReportView(user, "Collectives");
        auto &map = user.find<HeatMap>();
        user.click(map, map.getPoint(RankId{2}, WindowId{3}));
        const EventRef late = user.window.state().selection.slice().value();
        QCOMPARE(late.rank, RankId{2});

        const EventRef ours = user.slice("ncclDevKernel_AllReduce_Sum", 20);
        const EventRef theirs = user.slice("ncclDevKernel_AllReduce_Sum", 20, RankId{2});
        const TimelineView &timeline = user.find<TimelineView>();
        user.window.state().viewport.zoomTo(user.window.state().viewport.shownSpan(ours));
        const auto apart = [&] {
            return std::abs(timeline.getRect(ours)->right() - timeline.getRect(theirs)->right());
        };
        QVERIFY(apart() > 1000);
        user.find<QCheckBox>("alignClocks").click();
        user.waitUntilIdle();
        QVERIFY(apart() < 10);
        user.click(*timeline.viewport(), user.getPoint(theirs));
        QVERIFY(user.window.state().selection.slice() == theirs);
    }

    void highlightsAndFiltersCriticalPath()
    {
        WindowDriver user;
        TraceBuilder builder;
        builder.op("aten::mm", {0, 50}).kernel("long", 10, {100, 9100});
        builder.stream = 8;
        user.open({user.directory.write("t.json", builder.kernel("beside", 60, {200, 700}).json())});
        showReportView(user, "Critical path");
        user.find<QCheckBox>("lightPath").click();
        user.find<QCheckBox>("onlyPath").click();
        showReportView(user, "Critical path");
        QCOMPARE(user.window.state().selection.highlights()->count, 2);
        user.showView("Treemap");
        user.waitUntilIdle();
        QCOMPARE(user.window.workspace().breakdown().breakdown()->root.total, (Total{1, 9000}));

        // Neither outlasts the trace that it is of.
        user.openFourSteps();
        QVERIFY(!user.window.state().selection.highlights() && !user.window.state().filter.activityFilter().only);
        QVERIFY(!user.find<QCheckBox>("onlyPath").isChecked());
    }

    void showsQueueDepthAndLaunchDelay()
    {
        WindowDriver user;
        user.open({user.directory.write("t.json", TraceBuilder()
                                                      .kernel("a", 0, {100, 200})
                                                      .kernel("b", 10, {200, 300})
                                                      .kernel("c", 20, {300, 400})
                                                      .op("later", {0, 900})
                                                      .json())});
        const auto getValue = [&](const char *title, Ns time) {
            return getSeries(user, title).peak(TimeRange{time, time + 1}.shifted(TraceBuilder::epoch)).value();
        };
        QCOMPARE((QList{getValue("Queue depth", 5), getValue("Queue depth", 50), getValue("Queue depth", 250),
                        getValue("Queue depth", 350)}),
                 (QList{1.0, 3.0, 1.0, 0.0}));
        QCOMPARE((QList{getValue("Launch delay", 150), getValue("Launch delay", 350), getValue("Launch delay", 600)}),
                 (QList{98.0, 278.0, 0.0}));
    }

    void runsNavigatesAndCancelsQuery()
    {
        WindowDriver user;
        user.openFourSteps();
        ReportDisplay &result = showReportView(user, "SQL");
        auto &editor = user.find<QPlainTextEdit>("sql");
        auto &button = user.find<QPushButton>("runQuery");
        editor.setPlainText("SELECT id, kernel FROM activity WHERE rank = 1 ORDER BY dur DESC, start LIMIT 1");
        QTest::keyClick(&editor, Qt::Key_Return, Qt::ControlModifier);
        user.waitUntilIdle();
        QVERIFY(user.rows("query").value(0).endsWith("my_kernel<int>"));
        result.chooseRow(0, 0);
        QVERIFY(user.window.state().selection.slice() == user.slice("my_kernel<int>", 0, RankId{1}));

        editor.setPlainText("SELECT nothing_here FROM activity");
        button.click();
        user.waitUntilIdle();
        QVERIFY(user.text("querySummary").contains("no such column: nothing_here"));

        editor.setPlainText("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n");
        button.click();
        QCOMPARE(button.text(), "Stop");
        button.click();
        user.waitUntilIdle();
        QCOMPARE(button.text(), "Run");
        QVERIFY(user.text("querySummary").startsWith("Stopped."));
    }

    void drawsAndFollowsFlows()
    {
        WindowDriver user;
        TraceBuilder builder;
        builder.slice("task", "post", {0, 1000}).flow('s', "task", 1, 500);
        builder.tid = 101;
        builder.slice("task", "run", {2000, 3000}).flow('f', "task", 1, 2000);
        user.open({user.directory.write("t.json", builder.json())});
        user.window.state().selection.setSlice(user.slice("post"));
        QCOMPARE(user.find<TimelineView>().flows().size(), 1);
        user.window.state().followFlow(true);
        QVERIFY(user.window.state().selection.slice() == user.slice("run"));
    }
};

WARPTALLY_REGISTER_TEST(TestStepViews)
#include "tst_step_views.moc"
