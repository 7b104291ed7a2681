#pragma once

#include "model/items/job.h"

#include <QDialog>

class QCheckBox;
class QLabel;
class QLineEdit;

namespace warptally::gui {

/// A program that runs under `warptally capture`. It does not end with the window.
struct LaunchedProgram {
    pid_t pid = 0;
    QString command;
    QString directory;
    /// The file that has its output.
    QString log;

    /// Sends SIGTERM to it and its children.
    void terminate() const;
    [[nodiscard]] QString lastLine() const;
};

class LaunchDialog : public QDialog
{
    Q_OBJECT

public:
    explicit LaunchDialog(QWidget *parent);

Q_SIGNALS:
    void launched(const warptally::gui::LaunchedProgram &program);

private:
    /// Throws Error.
    [[nodiscard]] LaunchedProgram launch() const;

    QLineEdit *m_command;
    QLineEdit *m_directory;
    QCheckBox *m_lineage;
    QLabel *m_note;
    Job m_checkJob;
};

} // namespace warptally::gui
