#include "app/gui/capture/launch_dialog.h"

#include "capture/client/diagnosis.h"
#include "capture/client/discovery.h"
#include "capture/client/installation.h"
#include "capture/client/window_files.h"
#include "model/base/errors.h"
#include "model/items/qt_text.h"

#include <QCheckBox>
#include <QDateTime>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QProcess>
#include <QPushButton>
#include <QSettings>

#include <csignal>
#include <unistd.h>

namespace warptally::gui {
namespace {

const QString commandKey = QStringLiteral("capture/command");
const QString directoryKey = QStringLiteral("capture/folder");

} // namespace

void LaunchedProgram::terminate() const
{
    if (const pid_t group = ::getpgid(pid); capture::isRunning(pid) && group > 1 && group != ::getpgrp())
        ::killpg(group, SIGTERM);
}

QString LaunchedProgram::lastLine() const
{
    constexpr qint64 longest = 1000;
    QFile file(log);
    if (!file.open(QIODevice::ReadOnly) || !file.seek(std::max<qint64>(file.size() - longest, 0)))
        return {};
    return QString::fromUtf8(file.readAll()).trimmed().section(u'\n', -1);
}

LaunchDialog::LaunchDialog(QWidget *parent)
    : QDialog(parent), m_command(new QLineEdit(QSettings().value(commandKey).toString())),
      m_directory(new QLineEdit(QSettings().value(directoryKey, QDir::currentPath()).toString())),
      m_lineage(new QCheckBox(tr("&Name the kernels of CUDA graphs (torch.profiler then cannot record GPU events)"))),
      m_note(new QLabel(tr("Its output and your captures go to that directory. It runs on if you close Warptally.")))
{
    setWindowTitle(tr("Launch"));
    setMinimumWidth(640);
    m_command->setPlaceholderText(QStringLiteral("python serve.py"));
    m_lineage->setChecked(true);
    m_note->setTextFormat(Qt::PlainText);
    m_note->setWordWrap(true);
    auto *browse = new QPushButton(tr("&Browse…"));
    browse->setAutoDefault(false);
    auto *directoryRow = new QHBoxLayout;
    directoryRow->addWidget(m_directory);
    directoryRow->addWidget(browse);
    auto *directoryLabel = new QLabel(tr("&Directory:"));
    directoryLabel->setBuddy(m_directory);
    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    QPushButton *start = buttons->addButton(tr("&Launch"), QDialogButtonBox::AcceptRole);
    auto *form = new QFormLayout(this);
    form->addRow(tr("&Command:"), m_command);
    form->addRow(directoryLabel, directoryRow);
    form->addRow(QString(), m_lineage);
    form->addRow(m_note);
    form->addRow(buttons);
    resize(minimumWidth(), heightForWidth(minimumWidth()));

    const auto followCommand = [this, start] { start->setEnabled(!m_command->text().trimmed().isEmpty()); };
    followCommand();
    connect(m_command, &QLineEdit::textChanged, this, followCommand);
    connect(browse, &QPushButton::clicked, this, [this] {
        if (const QString directory = QFileDialog::getExistingDirectory(this, {}, m_directory->text());
            !directory.isEmpty())
            m_directory->setText(directory);
    });
    m_checkJob.start([](const Progress &) { return capture::findCaptureProblem(); },
                     [this](const std::string &problem) {
                         if (!problem.empty())
                             m_note->setText(tr("Nothing can be recorded on this machine: %1.").arg(toQt(problem)));
                     });
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons, &QDialogButtonBox::accepted, this, [this] {
        try {
            Q_EMIT launched(launch());
            accept();
        } catch (const Error &error) {
            m_note->setText(tr("Not launched: %1.").arg(toQt(error.what())));
        }
    });
}

LaunchedProgram LaunchDialog::launch() const
{
    const QDir directory(m_directory->text());
    if (!directory.exists())
        throw UsageError("there is no directory " + m_directory->text().toStdString());
    capture::checkDirectory(directory.filesystemAbsolutePath());
    LaunchedProgram program{.command = m_command->text(), .directory = directory.absolutePath()};
    program.log =
        directory.absoluteFilePath(QDateTime::currentDateTime().toString(u"'warptally-'yyyyMMdd-HHmmss'.log'"));

    QProcess process;
    process.setProgram(toQt(capture::getCommandLinePath().native()));
    QStringList arguments{"capture", "--", "/bin/sh", "-c", program.command};
    if (!m_lineage->isChecked())
        arguments.insert(1, "--no-lineage");
    process.setArguments(arguments);
    process.setWorkingDirectory(program.directory);
    process.setStandardInputFile(QProcess::nullDevice());
    process.setStandardOutputFile(program.log, QIODevice::Append);
    process.setStandardErrorFile(program.log, QIODevice::Append);
    qint64 pid = 0;
    if (!process.startDetached(&pid))
        throw UsageError("cannot run " + process.program().toStdString());
    program.pid = static_cast<pid_t>(pid);
    QSettings().setValue(commandKey, program.command);
    QSettings().setValue(directoryKey, program.directory);
    return program;
}

} // namespace warptally::gui
