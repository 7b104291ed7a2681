#pragma once

#include "capture/client/agent_link.h"
#include "model/items/job.h"

#include <QDialog>

class QLabel;

namespace warptally {
class TableView;
}

namespace warptally::gui {

/// Lists the processes that can be captured, and keeps the list fresh.
class AttachDialog : public QDialog
{
    Q_OBJECT

public:
    explicit AttachDialog(QWidget *parent);

Q_SIGNALS:
    void chosen(const warptally::capture::Process &process);

private:
    void refresh();
    void list(std::vector<capture::Process> processes);
    void explainCurrent();

    std::vector<capture::Process> m_processes;
    TableView *m_table;
    QLabel *m_note;
    QPushButton *m_attach;
    std::string m_machineProblem;
    Job m_job;
    Job m_checkJob;
};

} // namespace warptally::gui
