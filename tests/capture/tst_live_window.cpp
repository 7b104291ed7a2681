#include "app/gui/capture/attach_dialog.h"
#include "app/gui/capture/launch_dialog.h"
#include "app/gui/capture/step_chart.h"
#include "app/gui/main_window.h"
#include "capture/client/diagnosis.h"
#include "tests/capture/harness.h"
#include "tests/support/test_main.h"
#include "widgets/table_view.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QDir>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSignalSpy>
#include <QStandardPaths>

using namespace harness;
using namespace warptally;
using namespace warptally::gui;

#define AWAIT(condition) QTRY_VERIFY2_WITH_TIMEOUT(condition, qPrintable(status()), timeoutMs)

/// The real window, client and agent, against the fake CUPTI.
class TestLiveWindow : public QObject
{
    Q_OBJECT

    std::optional<Sandbox> m_sandbox;
    std::optional<MainWindow> m_window;

    [[nodiscard]] QAction &action(const char *name) const { return *m_window->findChild<QAction *>(name); }
    [[nodiscard]] QString status() const { return m_window->findChild<QLabel *>("captureStatus")->text(); }
    [[nodiscard]] QComboBox &length() const { return *m_window->findChild<QComboBox *>("captureLength"); }
    [[nodiscard]] const Analysis &analysis() { return m_window->document().analysis(); }

    static QPushButton &acceptButton(const QDialog &dialog)
    {
        const auto *box = dialog.findChild<QDialogButtonBox *>();
        const auto buttons = box->buttons();
        return *qobject_cast<QPushButton *>(*std::ranges::find(
            buttons, QDialogButtonBox::AcceptRole, [&](QAbstractButton *button) { return box->buttonRole(button); }));
    }

    /// How many activities the recording on show has.
    [[nodiscard]] std::size_t liveActivities()
    {
        const bool isLive = m_window->document().isOpen() && analysis().label() == "Recording";
        return isLive && analysis().trace->ranks.size() == 2 ? analysis().trace->ranks.front().activities.size() : 0;
    }

    void attachesToTwoRanks(const char *state = "dormant")
    {
        action("attach").trigger();
        const auto *dialog = m_window->findChild<AttachDialog *>();
        const TableModel &table = dialog->findChild<TableView *>()->table();
        AWAIT(table.rowCount() == 2);
        QCOMPARE(table.index(0, 2).data(), state);
        QCOMPARE(table.index(0, 3).data(), "0: Synthetic GPU");
        acceptButton(*dialog).click();
    }

    void launch(const QString &command)
    {
        action("launch").trigger();
        const auto *dialog = m_window->findChild<LaunchDialog *>();
        const auto fields = dialog->findChildren<QLineEdit *>();
        fields[0]->setText(command);
        fields[1]->setText(m_sandbox->path("."));
        acceptButton(*dialog).click();
    }

private slots:
    void initTestCase() { QStandardPaths::setTestModeEnabled(true); }

    void init()
    {
        m_sandbox.emplace();
        m_window.emplace().show();
    }

    void cleanup()
    {
        m_window.reset();
        m_sandbox.reset();
    }

    void growsLiveAndJoinsEachWindow()
    {
        const Command program(QStringList{"capture", "--"} + makeFakeCommand("job=2 graph=decode serve"));
        QVERIFY(!action("record").isEnabled());
        attachesToTwoRanks();
        action("record").trigger();
        AWAIT(liveActivities() > 0);
        const std::size_t early = liveActivities();
        const TilePath tile{{"family", "gemm"}};
        m_window->state().selection.setTile(tile);
        AWAIT(liveActivities() > early);
        QVERIFY(m_window->state().selection.tile() == tile);
        QVERIFY(analysis().activityTable->labels.find("blocks.0.mlp: aten::addmm"));
        QSignalSpy refusals(&m_window->files(), &DocumentController::failed);
        QVERIFY(!m_window->files().saveRecipe("early.toml"));
        QCOMPARE(refusals.size(), 1);
        action("record").trigger();
        AWAIT(status().startsWith("Saved window1"));
        const std::size_t inFirst = analysis().trace->ranks.front().activities.size();

        Recipe edited = m_window->document().recipe();
        edited.rules.folds.push_back({Pattern(R"(blocks\.\d+)"), "blocks.*"});
        m_window->document().edit(edited, "Fold");
        AWAIT(m_window->document().isIdle());
        length().setEditText("1 s");
        action("record").trigger();
        AWAIT(status().startsWith("Saved window2"));

        QCOMPARE(analysis().trace->ranks.size(), 2U);
        QCOMPARE(analysis().trace->sources.size(), 4U);
        QCOMPARE(m_window->state().filter.activityFilter().windowSet, "window2");
        const auto countIn = [&](const char *set) {
            return std::size_t(std::ranges::count(analysis().set(set).ranks.front().windowByActivity, WindowId{}));
        };
        QCOMPARE(countIn("window1"), inFirst);
        QCOMPARE(countIn("window2"), analysis().trace->ranks.front().activities.size() - inFirst);
        QVERIFY(analysis().activityTable->labels.find("blocks.*.mlp: aten::addmm"));
        QVERIFY(m_window->isWindowModified());

        QVERIFY(m_window->files().saveRecipe("both.toml"));
        QCOMPARE(getUnits("both.toml", {"--in", "window1"}).at("sample (graph_node)"),
                 getUnits(analysis().trace->sources[0].path.c_str()).at("sample (graph_node)") +
                     getUnits(analysis().trace->sources[2].path.c_str()).at("sample (graph_node)"));
    }

    void savesRecordingOnClose()
    {
        const Command program(QStringList{"capture", "--"} + makeFakeCommand("job=2 serve"));
        attachesToTwoRanks();
        length().setEditText("soon");
        action("record").trigger();
        QVERIFY(status().contains("is no length of time"));
        length().setCurrentIndex(0);
        action("record").trigger();
        AWAIT(liveActivities() > 0);
        m_window->close();
        AWAIT(!m_window->isVisible());
        QCOMPARE(TraceFile(analysis().trace->sources.at(0).path.c_str()).about()["complete"], true);
    }

    void launchesRecordsAndEndsAProgram()
    {
        launch(QString("sleep 60 | '%1' init serve").arg(makeFakeCommand("").front()));
        AWAIT(action("record").isEnabled());
        length().setEditText("1");
        action("record").trigger();
        AWAIT(status().startsWith("Saved window1"));
        QVERIFY(QString(analysis().trace->sources.at(0).path.c_str())
                    .startsWith(QDir::current().canonicalPath() + "/warptally-"));
        action("endProgram").trigger();
        AWAIT(status().startsWith("The program has ended"));
        QVERIFY(!action("record").isEnabled());
    }

    void showsAndSavesARingBuffer()
    {
        const Command program(QStringList{"capture", "--ring", "500ms", "--"} + makeFakeCommand("job=2 serve"));
        attachesToTwoRanks("recording");
        const auto &steps = m_window->findChild<StepChart *>()->getSteps();
        AWAIT(steps.size() > 10);
        QCOMPARE(action("record").text(), "&Save Last 0.5 s");
        action("record").trigger();
        AWAIT(status().startsWith("Saved window1"));
        QCOMPARE(analysis().trace->ranks.size(), 2U);
    }

    void saysAtOnceThatThereIsNoGpu()
    {
        qputenv("WARPTALLY_CUPTI", "/nonexistent.so");
        const QString problem = QString::fromStdString(capture::findCaptureProblem());
        QVERIFY(!problem.isEmpty());
        launch("sleep 600");
        AWAIT(status().contains(problem));
        action("endProgram").trigger();
        AWAIT(status().startsWith("The program has ended"));
    }

    void reportsLaunchFailure()
    {
        launch("true");
        AWAIT(status().startsWith("The program has ended"));
        QVERIFY2(status().contains("never started CUDA"), qPrintable(status()));
    }

    void saysWhyNothingWasRecorded()
    {
        const Command program(QStringList{"capture", "--no-lineage", "--"} + makeFakeCommand("rival job=2 serve"));
        attachesToTwoRanks();
        action("record").trigger();
        AWAIT(status().contains("another profiler holds CUPTI"));
        QVERIFY(!m_window->document().isOpen());
        QVERIFY(action("record").isEnabled());
    }
};

WARPTALLY_REGISTER_TEST(TestLiveWindow)
#include "tst_live_window.moc"
