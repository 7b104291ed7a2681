#pragma once

// Runs the real command line and agent against the fake CUPTI, and reads their files apart from the project's loader.

#include <QProcess>
#include <QTemporaryDir>
#include <QTest>
#include <qfloat16.h> // QCOMPARE would have JSON convert to it while it is incomplete.

#include <nlohmann/json.hpp>

#include <map>

namespace harness {

using Json = nlohmann::json;

/// Far longer than anything takes, so that a loaded machine fails no test.
inline constexpr int timeoutMs = 60'000;

/// The build whose agent and fake CUPTI are tested; WARPTALLY_TEST_BUILD names another, such as a sanitized one.
QString inBuild(const QString &path);
/// The fake program with these actions, as a command.
QStringList makeFakeCommand(const QString &actions);

/// A private directory for sockets and output, set in this process's environment for as long as it lives.
class Sandbox
{
public:
    Sandbox();
    ~Sandbox();
    [[nodiscard]] QString path(const QString &name) const { return m_directory.filePath(name); }

private:
    QTemporaryDir m_directory{"/tmp/warptally-test-XXXXXX"}; // Short, as the path of a socket must be.
    QString m_oldDirectory;
};

/// A run of `warptally`. It has a process group of its own, which ends with this object.
class Command : public QProcess
{
public:
    explicit Command(const QStringList &arguments, const QStringList &variables = {});
    ~Command() override;

    /// Ends its input, waits, and returns its exit status.
    int finish();
    void sendLine(const QByteArray &line = {});
    QByteArray nextLine();
    /// All that it has written to standard error so far.
    QString errors();
    bool waitForError(const QString &text);

private:
    QByteArray m_errors;
    pid_t m_group = 0;
};

/// `warptally report pivot` on these files: the kernels' time for each "UNIT (METHOD)".
std::map<std::string, std::int64_t> getUnits(const QString &path, const QStringList &options = {});

class TraceFile
{
public:
    explicit TraceFile(const QString &path);

    [[nodiscard]] const Json &about() const { return root.at("warptally"); }
    /// The complete events whose category or name is this.
    [[nodiscard]] std::vector<Json> slices(const std::string &categoryOrName) const;
    /// Null if it has none.
    [[nodiscard]] Json getLaunch(const Json &activity) const;
    /// The names of the ranges around its launch, outermost first, joined by " > ".
    [[nodiscard]] std::string getContext(const Json &activity) const;
    /// Likewise, of the ranges in which its graph node was captured.
    [[nodiscard]] std::string getLineage(const Json &activity) const;
    /// For each step that is not clipped, the number of activities that it launched.
    [[nodiscard]] std::map<std::string, int> activitiesPerStep() const;

    Json root;

private:
    std::map<std::int64_t, Json> m_launches;
};

} // namespace harness

template <>
inline char *QTest::toString(const harness::Json &value)
{
    return qstrdup(value.dump().c_str());
}
