#pragma once

#include "app/gui/capture/launch_dialog.h"
#include "app/gui/capture/live_analysis.h"
#include "app/gui/capture/step_chart.h"
#include "app/gui/files/document_controller.h"

#include <QFrame>
#include <QTimer>

class QComboBox;
class QMenu;

namespace warptally::gui {

/// Takes windows from one program, shows each while it is recorded, and adds it to the open analysis.
/// It is hidden until there is a program.
class CaptureBar : public QFrame
{
    Q_OBJECT

public:
    /// Runs the function that it is given, once the user has decided about any unsaved edits.
    using AfterSavingEdits = std::function<void(const std::function<void()> &)>;

    CaptureBar(Document &document, ViewState &state, DocumentController &files, AfterSavingEdits afterSavingEdits);

    /// Adds Attach, Launch, Record and the rest.
    void fillMenu(QMenu &menu);
    void attach(const capture::Process &process);
    void follow(const LaunchedProgram &program);

    /// While this holds, the document may be a passing view of the recording, with no files behind it.
    [[nodiscard]] bool isBusy() const { return m_phase == Phase::Recording || m_phase == Phase::Saving; }
    /// Ends the recording, if there is one.
    void stop() { m_recorder.stop(); }

private:
    enum class Phase { Detached, AwaitingCuda, Ready, Recording, Saving, Ended };

    void setPhase(Phase phase, const QString &status);
    void setProgram(pid_t pid, const QString &command, const std::filesystem::path &directory);
    void watchProgram();
    void showRing(const std::optional<capture::RingReply> &ring);
    void toggleRecording();
    void record(const capture::WindowPlan &plan);
    void showGrowth(const Recorder::Snapshot &snapshot);
    void takeOutcome(const Recorder::Outcome &outcome);
    void finishWith(const ShownCapture &shown, const QString &status);
    void abandonWork(const QString &reason);

    Document &m_document;
    ViewState &m_state;
    DocumentController &m_files;
    AfterSavingEdits m_afterSavingEdits;
    Phase m_phase = Phase::Detached;
    pid_t m_pid = 0;
    /// Those of the job that are known.
    std::vector<capture::Process> m_processes;
    std::filesystem::path m_directory;
    std::optional<LaunchedProgram> m_launched;
    /// What was open when the recording began.
    std::shared_ptr<const ShownCapture> m_earlier;
    /// 0 unless the program runs under a ring buffer.
    Ns m_ringLength = 0;
    std::string m_lastRingWindow;
    bool m_hadUnsavedEdits = false;
    bool m_showsRecording = false;

    QAction *m_attach;
    QAction *m_launch;
    QAction *m_record;
    QAction *m_showOutput;
    QAction *m_endProgram;
    QAction *m_detach;
    QLabel *m_title;
    QComboBox *m_length;
    QLabel *m_status;
    StepChart *m_stepChart = new StepChart;
    QTimer m_watch;
    Job m_watchJob;
    Job m_liveJob{Job::Stale::Finish};
    Job m_savedJob;
    Recorder m_recorder;
};

} // namespace warptally::gui
