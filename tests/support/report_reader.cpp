#include "tests/support/report_reader.h"

#include "model/base/text.h"
#include "tests/support/report_schema.h"

#include <QJsonDocument>
#include <QProcess>
#include <QRegularExpression>

namespace warptally::testing {

QJsonValue ProcessResult::json() const
{
    if (out.contains("\"schema\": \"warptally.")) {
        if (const std::string faults = schemaFaults(out.toStdString()); !faults.empty())
            QTest::qFail(faults.c_str(), __FILE__, __LINE__);
    }
    return QJsonDocument::fromJson(out).object();
}

ProcessResult runWarptally(const std::vector<std::string> &arguments)
{
#ifdef __SANITIZE_THREAD__
    // ThreadSanitizer crashes in the clone call by which QProcess starts a program.
    const TemporaryDirectory directory;
    std::string command = quoteShellArgument(WARPTALLY_PROGRAM);
    for (const std::string &argument : arguments)
        command += ' ' + quoteShellArgument(argument);
    command += " >" + quoteShellArgument(directory.path("out").string());
    command += " 2>" + quoteShellArgument(directory.path("errors").string());
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, QByteArray::fromStdString(readBytes(directory.path("out"))),
            QString::fromStdString(readBytes(directory.path("errors")))};
#else
    QStringList words;
    for (const std::string &argument : arguments)
        words.append(QString::fromStdString(argument));
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const char *name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"})
        environment.remove(QLatin1String(name));
    QProcess process;
    process.setProcessEnvironment(environment);
    process.start(QStringLiteral(WARPTALLY_PROGRAM), words);
    const bool hasFinished = process.waitForFinished(120'000);
    return {hasFinished && process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1,
            process.readAllStandardOutput(), QString::fromUtf8(process.readAllStandardError())};
#endif
}

QByteArray stripTimestamp(const QByteArray &report)
{
    return QString::fromUtf8(report).remove(QRegularExpression(QStringLiteral(R"("generated_at": "[^"]*")"))).toUtf8();
}

QString describe(const Sums &sums)
{
    QStringList parts;
    for (const auto &[key, sum] : sums)
        parts.append(QString::fromStdString(key + " = " + std::to_string(sum)));
    return parts.join(QLatin1String("; "));
}

} // namespace warptally::testing
