#include "app/gui/capture/capture_bar.h"

#include "app/gui/capture/attach_dialog.h"
#include "capture/client/diagnosis.h"
#include "capture/client/discovery.h"
#include "model/base/text.h"
#include "model/items/qt_text.h"

#include <QComboBox>
#include <QDesktopServices>
#include <QHBoxLayout>
#include <QLabel>
#include <QMenu>
#include <QToolButton>
#include <QUrl>

namespace warptally::gui {
namespace {

template <typename Dialog>
Dialog *openDialog(QWidget *parent)
{
    auto *dialog = new Dialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->open();
    return dialog;
}

QString describeGrowth(const ShownCapture &shown, Ns length)
{
    std::int64_t activities = 0;
    for (const Rank &rank : shown.analysis.trace->ranks)
        activities += rank.activities.size();
    const std::string ranks = formatCount(std::ssize(shown.analysis.trace->ranks), "rank");
    return shown.isTail ? CaptureBar::tr("Recording %1: %2. The latest %3 is shown; all of it will be saved.")
                              .arg(toQt(ranks), toQt(formatShortTime(length)),
                                   toQt(formatShortTime(shown.analysis.trace->span.length())))
                        : CaptureBar::tr("Recording %1: %2, %3 GPU activities")
                              .arg(toQt(ranks), toQt(formatShortTime(length)), toQt(groupDigits(activities)));
}

} // namespace

CaptureBar::CaptureBar(Document &document, ViewState &state, DocumentController &files,
                       AfterSavingEdits afterSavingEdits)
    : m_document(document), m_state(state), m_files(files), m_afterSavingEdits(std::move(afterSavingEdits)),
      m_attach(new QAction(tr("&Attach…"), this)), m_launch(new QAction(tr("&Launch…"), this)),
      m_record(new QAction(this)), m_showOutput(new QAction(tr("Show &Output"), this)),
      m_endProgram(new QAction(tr("&End Program"), this)), m_detach(new QAction(tr("&Detach"), this)),
      m_title(new QLabel), m_length(new QComboBox), m_status(new QLabel)
{
    setAccessibleName(tr("Live capture"));
    setFrameShape(QFrame::StyledPanel);
    m_attach->setObjectName(QStringLiteral("attach"));
    m_launch->setObjectName(QStringLiteral("launch"));
    m_record->setObjectName(QStringLiteral("record"));
    m_endProgram->setObjectName(QStringLiteral("endProgram"));
    m_length->setObjectName(QStringLiteral("captureLength"));
    m_status->setObjectName(QStringLiteral("captureStatus"));
    m_record->setShortcut(tr("F9"));
    m_length->setAccessibleName(tr("Length of the window"));
    m_length->setToolTip(tr("How long to record. Any time can be typed, such as 1.5 s or 300 ms."));
    m_length->setEditable(true);
    m_length->setInsertPolicy(QComboBox::NoInsert);
    m_length->addItems({tr("until stopped"), "100 ms", "500 ms", "1 s", "2 s", "5 s", "10 s"});
    for (QLabel *label : {m_title, m_status})
        label->setTextFormat(Qt::PlainText);
    m_status->setAccessibleName(tr("State of the capture"));
    m_status->setWordWrap(true);
    m_status->setTextInteractionFlags(Qt::TextSelectableByMouse);

    auto *layout = new QHBoxLayout(this);
    layout->setContentsMargins(8, 3, 4, 3);
    const auto addButton = [&](QAction *action) {
        auto *button = new QToolButton;
        button->setDefaultAction(action);
        layout->addWidget(button);
        connect(action, &QAction::visibleChanged, button, [=] { button->setVisible(action->isVisible()); });
        return button;
    };
    layout->addWidget(m_title);
    addButton(m_record)->setMinimumWidth(fontMetrics().averageCharWidth() * 12);
    layout->addWidget(m_length);
    layout->addWidget(m_stepChart);
    layout->addWidget(m_status, 1);
    for (QAction *action : {m_showOutput, m_endProgram, m_detach})
        addButton(action);

    connect(m_attach, &QAction::triggered, this,
            [this] { connect(openDialog<AttachDialog>(window()), &AttachDialog::chosen, this, &CaptureBar::attach); });
    connect(m_launch, &QAction::triggered, this, [this] {
        connect(openDialog<LaunchDialog>(window()), &LaunchDialog::launched, this, &CaptureBar::follow);
    });
    connect(m_record, &QAction::triggered, this, &CaptureBar::toggleRecording);
    connect(m_showOutput, &QAction::triggered, this,
            [this] { QDesktopServices::openUrl(QUrl::fromLocalFile(m_launched.value().log)); });
    connect(m_endProgram, &QAction::triggered, this, [this] { m_launched.value().terminate(); });
    connect(m_detach, &QAction::triggered, this, [this] { setPhase(Phase::Detached, {}); });
    connect(&m_watch, &QTimer::timeout, this, &CaptureBar::watchProgram);
    connect(&m_recorder, &Recorder::grew, this, &CaptureBar::showGrowth);
    connect(&m_recorder, &Recorder::stopped, this, [this] { setPhase(Phase::Saving, tr("Saving…")); });
    connect(&m_recorder, &Recorder::finished, this, &CaptureBar::takeOutcome);
    connect(&m_liveJob, &Job::failed, m_status, &QLabel::setText);
    connect(&m_watchJob, &Job::failed, m_status, &QLabel::setText);
    connect(&m_savedJob, &Job::failed, this, [this](const QString &why) {
        abandonWork(tr("The capture is in %1, but it cannot be shown: %2").arg(toQt(m_directory.native()), why));
    });
    m_watch.setInterval(std::chrono::milliseconds(400));
    setPhase(Phase::Detached, {});
}

void CaptureBar::fillMenu(QMenu &menu)
{
    // The menu is where the window looks for its commands by name.
    for (QAction *action : {m_attach, m_launch})
        action->setParent(&menu);
    menu.addActions({m_attach, m_launch});
    menu.addSeparator();
    menu.addActions({m_record, m_showOutput, m_endProgram, m_detach});
}

void CaptureBar::attach(const capture::Process &process)
{
    m_launched.reset();
    setProgram(process.pid, toQt(process.command), capture::getDefaultDirectory(process.launch, process.pid));
    m_processes = {process};
    setPhase(Phase::Ready, tr("Captures go to %1").arg(toQt(m_directory.native())));
}

void CaptureBar::follow(const LaunchedProgram &program)
{
    m_launched = program;
    setProgram(program.pid, program.command, program.directory.toStdString());
    setPhase(Phase::AwaitingCuda, tr("Waiting for it to start CUDA…"));
    m_watchJob.start([](const Progress &) { return capture::findCaptureProblem(); },
                     [this](const std::string &problem) {
                         if (!problem.empty() && m_phase == Phase::AwaitingCuda)
                             m_status->setText(tr("It cannot be recorded: %1.").arg(toQt(problem)));
                     });
}

void CaptureBar::setProgram(pid_t pid, const QString &command, const std::filesystem::path &directory)
{
    constexpr int widestTitle = 280;
    m_watchJob.cancel();
    m_pid = pid;
    m_processes.clear();
    m_earlier.reset();
    m_ringLength = 0;
    m_lastRingWindow.clear();
    m_directory = std::filesystem::absolute(directory);
    m_title->setText(fontMetrics().elidedText(command.simplified(), Qt::ElideMiddle, widestTitle));
    m_title->setToolTip(makePlainTooltip(tr("Process %1\n%2").arg(pid).arg(command)));
}

void CaptureBar::setPhase(Phase phase, const QString &status)
{
    m_phase = phase;
    m_status->setText(status);
    const bool isLaunched = m_launched && phase != Phase::Detached;
    m_attach->setEnabled(!isBusy());
    m_launch->setEnabled(!isBusy());
    const bool hasRing = m_ringLength > 0;
    m_record->setText(hasRing                     ? tr("&Save Last %1 s").arg(double(m_ringLength) / second)
                      : phase == Phase::Recording ? tr("&Stop")
                                                  : tr("&Record"));
    m_record->setEnabled(phase == Phase::Ready || (phase == Phase::Recording && !hasRing));
    m_length->setVisible(!hasRing);
    m_stepChart->setVisible(hasRing);
    m_length->setEnabled(phase == Phase::Ready || phase == Phase::AwaitingCuda);
    m_showOutput->setVisible(isLaunched);
    m_endProgram->setVisible(isLaunched && phase != Phase::Ended);
    m_endProgram->setEnabled(!isBusy());
    m_detach->setEnabled(!isBusy() && phase != Phase::Detached);
    setVisible(phase != Phase::Detached);
    if (phase == Phase::AwaitingCuda || phase == Phase::Ready)
        m_watch.start();
    else
        m_watch.stop();
    m_files.setRecording(isBusy());
}

void CaptureBar::watchProgram()
{
    if (!capture::isRunning(m_pid)) {
        // What the last capture had to say stays in view.
        const QString before = m_phase == Phase::Ready && m_earlier ? m_status->text() : QString();
        const QString after = m_launched && m_phase == Phase::AwaitingCuda ? m_launched->lastLine() : before;
        return setPhase(Phase::Ended, tr("The program has ended. %1").arg(after));
    }
    if (m_watchJob.isBusy())
        return;
    if (m_phase == Phase::Ready && !m_processes.empty()) {
        m_watchJob.start(
            [process = m_processes.front()](const Progress &) { return capture::queryRingBuffer(process); },
            [this](const std::optional<capture::RingReply> &ring) { showRing(ring); });
    }
    if (m_phase != Phase::AwaitingCuda)
        return;
    m_watchJob.start(
        [pid = m_pid](const Progress &) { return capture::findProcess(pid); },
        [this](const std::optional<capture::Process> &process) {
            if (!process || process->state == capture::Process::State::Silent || m_phase != Phase::AwaitingCuda)
                return;
            m_directory /= capture::getDefaultDirectory(process->launch, process->pid);
            setPhase(Phase::Ready, process->errorMessage.empty()
                                       ? tr("Captures go to %1").arg(toQt(m_directory.native()))
                                       : tr("It cannot be recorded: %1.").arg(toQt(process->errorMessage)));
        });
}

void CaptureBar::showRing(const std::optional<capture::RingReply> &ring)
{
    if (!ring || m_phase != Phase::Ready)
        return;
    m_stepChart->setSteps(std::span(ring->steps).first(ring->stepCount));
    const bool isFirstReply = std::exchange(m_ringLength, ring->length) == 0;
    const std::string name(ring->name.view());
    if (std::exchange(m_lastRingWindow, name) != name && !name.empty())
        setPhase(Phase::Ready, tr("A trigger saved %1 in %2.").arg(toQt(name), toQt(ring->directory.view())));
    else if (isFirstReply)
        setPhase(Phase::Ready, tr("Its ring buffer is running."));
}

void CaptureBar::toggleRecording()
{
    if (m_phase == Phase::Recording)
        return m_recorder.stop();
    capture::WindowPlan plan;
    if (m_length->currentText() != m_length->itemText(0)) {
        plan.duration = capture::parseLength(m_length->currentText().trimmed().toStdString());
        if (plan.duration.value_or(0) == 0)
            return m_status->setText(tr("“%1” is no length of time. Try 2 s or 300 ms.").arg(m_length->currentText()));
    }
    // The edits of an analysis that this capture joins are kept.
    if (std::ranges::any_of(m_processes,
                            [&](const capture::Process &process) { return holds(m_document.analysis(), process); }))
        record(plan);
    else
        m_afterSavingEdits([this, plan] { record(plan); });
}

void CaptureBar::record(const capture::WindowPlan &plan)
{
    m_hadUnsavedEdits = !m_document.undoStack().isClean();
    m_earlier = std::make_shared<const ShownCapture>(
        m_document.isOpen() ? ShownCapture{{m_document.analysis(), m_document.index()}} : ShownCapture{});
    m_showsRecording = false;
    m_recorder.start(m_pid, plan, m_directory);
    setPhase(Phase::Recording, m_ringLength > 0 ? tr("Saving…") : tr("Recording; no GPU work yet"));
}

void CaptureBar::showGrowth(const Recorder::Snapshot &snapshot)
{
    TimeRange span = TimeRange::empty();
    for (const capture::RankCapture &window : *snapshot)
        span.extendTo(window.span);
    m_liveJob.start([snapshot, earlier = m_earlier](
                        Progress &progress) { return showRecording(*snapshot, earlier->analysis, progress); },
                    [this, span](std::optional<ShownCapture> shown) {
                        if (!shown)
                            return;
                        if (m_phase == Phase::Recording)
                            m_status->setText(describeGrowth(*shown, span.length()));
                        // Opening starts the selection afresh, but the user may be exploring the treemap as it grows.
                        const TilePath drillDownPath = m_state.filter.drillDownPath();
                        const TilePath tile = m_state.selection.tile();
                        const ActivityFilter activityFilter = m_state.filter.activityFilter();
                        m_document.open(std::move(shown->analysis), shown->index);
                        if (std::exchange(m_showsRecording, true) && activityFilter.windowSet == measuredSet) {
                            m_state.filter.setActivityFilter(activityFilter);
                            m_state.filter.setDrillDownPath(drillDownPath);
                            m_state.selection.setTile(tile);
                        }
                    });
}

void CaptureBar::takeOutcome(const Recorder::Outcome &outcome)
{
    m_liveJob.cancel();
    std::vector<std::string> notes = outcome.errorMessages;
    if (outcome.saved.files.empty()) {
        notes.insert(notes.end(), outcome.saved.warnings.begin(), outcome.saved.warnings.end());
        return abandonWork(tr("Nothing was saved. %1").arg(toQt(joinText(notes, "; "))));
    }
    m_processes = outcome.processes;
    m_directory = outcome.saved.files.front().parent_path();
    m_lastRingWindow = outcome.saved.name;
    // The warnings about what was saved are in its files, and appear with the analysis.
    setPhase(Phase::Saving, tr("Opening…"));
    m_savedJob.start(
        [outcome, earlier = m_earlier](Progress &progress) { return showSaved(outcome, earlier->analysis, progress); },
        [this, notes, name = outcome.saved.name](const ShownCapture &shown) {
            m_files.adopt(shown.analysis.recipe.traces, shown.isJoined);
            m_hadUnsavedEdits &= shown.isJoined;
            finishWith(
                shown,
                tr("Saved %1 in %2. %3").arg(toQt(name), toQt(m_directory.native()), toQt(joinText(notes, "; "))));
            m_state.filter.setWindowSet(shown.windowSetName);
            m_state.viewport.zoomTo(m_state.filter.windowSet().spans.front());
        });
}

void CaptureBar::finishWith(const ShownCapture &shown, const QString &status)
{
    m_document.open(shown.analysis, shown.index);
    if (m_hadUnsavedEdits)
        m_document.undoStack().resetClean();
    m_earlier = std::make_shared<const ShownCapture>();
    setPhase(Phase::Ready, status);
}

void CaptureBar::abandonWork(const QString &reason)
{
    if (m_showsRecording && m_earlier->index)
        finishWith(*m_earlier, reason);
    else
        setPhase(Phase::Ready, reason);
}

} // namespace warptally::gui
