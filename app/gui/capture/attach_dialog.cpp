#include "app/gui/capture/attach_dialog.h"

#include "capture/client/diagnosis.h"
#include "capture/client/discovery.h"
#include "model/items/qt_text.h"
#include "widgets/table_view.h"

#include <QDialogButtonBox>
#include <QLabel>
#include <QPushButton>
#include <QTimer>
#include <QVBoxLayout>

namespace warptally::gui {

using capture::Process;

AttachDialog::AttachDialog(QWidget *parent)
    : QDialog(parent), m_table(new TableView(tr("Processes"))), m_note(new QLabel(tr("Looking for processes…")))
{
    setWindowTitle(tr("Attach"));
    resize(860, 340);
    m_table->setSelectionMode(QAbstractItemView::SingleSelection);
    m_note->setTextFormat(Qt::PlainText);
    m_note->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_note->setWordWrap(true);
    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    m_attach = buttons->addButton(tr("&Attach"), QDialogButtonBox::AcceptRole);
    m_attach->setEnabled(false);
    auto *layout = new QVBoxLayout(this);
    layout->addWidget(m_table);
    layout->addWidget(m_note);
    layout->addWidget(buttons);

    connect(buttons, &QDialogButtonBox::accepted, this, [this] {
        Q_EMIT chosen(m_processes.at(m_table->currentEntry().value()));
        accept();
    });
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(m_table, &TableView::entryChosen, this, &AttachDialog::explainCurrent);
    connect(m_table, &TableView::entryActivated, m_attach, &QPushButton::click);
    connect(&m_job, &Job::failed, m_note, &QLabel::setText);
    refresh();
    m_checkJob.start([](const Progress &) { return capture::findCaptureProblem(); },
                     [this](std::string problem) {
                         m_machineProblem = std::move(problem);
                         explainCurrent();
                     });
}

void AttachDialog::refresh()
{
    m_job.start([](const Progress &) { return capture::listProcesses(); },
                [this](std::vector<Process> processes) {
                    list(std::move(processes));
                    QTimer::singleShot(std::chrono::seconds(1), this, &AttachDialog::refresh);
                });
}

void AttachDialog::list(std::vector<Process> processes)
{
    const auto current = m_table->currentEntry();
    const pid_t currentPid = current ? m_processes[*current].pid : 0;
    m_processes = std::move(processes);
    std::vector<TableModel::Entry> entries;
    entries.reserve(m_processes.size());
    for (const Process &process : m_processes) {
        entries.push_back({{std::to_string(process.pid), process.rank ? std::to_string(*process.rank) : "",
                            std::string(getStateName(process.state)), process.deviceNames(), process.command}});
    }
    m_table->setContent({tr("Process"), tr("Rank"), tr("State"), tr("GPU"), tr("Command")}, std::move(entries),
                        {3, 2, 3, 8, 14});
    const auto kept = std::ranges::find(m_processes, currentPid, &Process::pid);
    if (!m_processes.empty())
        m_table->showEntry(kept == m_processes.end() ? 0 : kept - m_processes.begin());
    explainCurrent();
}

void AttachDialog::explainCurrent()
{
    const auto current = m_table->currentEntry();
    m_attach->setEnabled(current.has_value());
    if (!current && !m_machineProblem.empty())
        return m_note->setText(tr("Nothing can be recorded on this machine: %1.").arg(toQt(m_machineProblem)));
    if (!current) {
        m_note->setText(tr("No program can be captured. Start one with Capture > Launch, or in a terminal with "
                           "“warptally capture -- COMMAND”. It appears here once it has started CUDA."));
        return;
    }
    const Process &process = m_processes[*current];
    const auto inJob =
        std::ranges::count_if(m_processes, [&](const Process &other) { return other.isInJobOf(process); });
    m_note->setText(!process.errorMessage.empty() ? tr("It cannot be recorded: %1.").arg(toQt(process.errorMessage))
                    : inJob > 1 ? tr("Each window is taken from all %1 processes of its job.").arg(inJob)
                                : tr("It runs on undisturbed until you record."));
}

} // namespace warptally::gui
