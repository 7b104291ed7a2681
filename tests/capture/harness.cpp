#include "tests/capture/harness.h"

#include <QDeadlineTimer>
#include <QDir>

#include <zlib.h>

#include <csignal>
#include <unistd.h>

namespace harness {
namespace {

bool contains(const Json &slice, double time)
{
    return slice["ts"] <= time && time <= slice["ts"].get<double>() + slice["dur"].get<double>();
}

std::string joinNames(const std::vector<Json> &ranges)
{
    std::string names;
    for (const Json &range : ranges)
        names.append(names.empty() ? "" : " > ").append(range["name"]);
    return names;
}

} // namespace

QString inBuild(const QString &path)
{
    return qEnvironmentVariable("WARPTALLY_TEST_BUILD", WARPTALLY_BUILD_DIR) + "/" + path;
}

QStringList makeFakeCommand(const QString &actions)
{
    return QStringList{inBuild("tests/capture/fake_cupti/fake-program")} + actions.split(' ');
}

Sandbox::Sandbox() : m_oldDirectory(QDir::currentPath())
{
    QDir::setCurrent(m_directory.path());
    qputenv("WARPTALLY_DIR", path("sockets").toUtf8());
    // Ahead of any real driver and CUPTI.
    qputenv("LD_LIBRARY_PATH", inBuild("tests/capture/fake_cupti").toUtf8());
    for (const char *variable : {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID", "CUDA_INJECTION64_PATH",
                                 "NVTX_INJECTION64_PATH", "WARPTALLY_CUPTI"})
        qunsetenv(variable);
}

Sandbox::~Sandbox()
{
    QDir::setCurrent(m_oldDirectory);
}

Command::Command(const QStringList &arguments, const QStringList &variables)
{
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const QString &variable : variables)
        environment.insert(variable.section('=', 0, 0), variable.section('=', 1));
    setProcessEnvironment(environment);
    setChildProcessModifier([] { ::setpgid(0, 0); });
    start(inBuild("bin/warptally"), arguments);
    waitForStarted(timeoutMs);
    m_group = static_cast<pid_t>(processId());
}

Command::~Command()
{
    if (state() == Running)
        ::kill(-m_group, SIGKILL);
    waitForFinished(timeoutMs);
    if (errors().contains("Sanitizer"))
        QTest::qFail(m_errors.constData(), __FILE__, __LINE__);
}

int Command::finish()
{
    closeWriteChannel();
    waitForFinished(timeoutMs);
    return state() == NotRunning && exitStatus() == NormalExit ? exitCode() : -1;
}

void Command::sendLine(const QByteArray &line)
{
    write(line + '\n');
    waitForBytesWritten(timeoutMs);
}

QByteArray Command::nextLine()
{
    while (!canReadLine() && waitForReadyRead(timeoutMs)) {
    }
    return readLine().trimmed();
}

QString Command::errors()
{
    return QString::fromUtf8(m_errors += readAllStandardError());
}

bool Command::waitForError(const QString &text)
{
    for (const QDeadlineTimer deadline(timeoutMs); !errors().contains(text); waitForReadyRead(10)) {
        if (deadline.hasExpired() || state() == NotRunning)
            return false;
    }
    return true;
}

std::map<std::string, std::int64_t> getUnits(const QString &path, const QStringList &options)
{
    Command report(QStringList{"report", "pivot", path, "--by", "unit,method"} + options);
    report.finish();
    std::map<std::string, std::int64_t> units;
    for (const Json &row : Json::parse(report.readAll().toStdString()).value("rows", Json()))
        units[row["unit"].get<std::string>() + " (" + row["method"].get<std::string>() + ")"] = row["ns"];
    return units;
}

TraceFile::TraceFile(const QString &path)
{
    const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(qPrintable(path), "rb"), gzclose);
    std::string text;
    std::array<char, 1 << 16> block{};
    for (int size = 0; (size = gzread(file.get(), block.data(), block.size())) > 0;)
        text.append(block.data(), size);
    root = Json::parse(text);
    for (const char *category : {"cuda_runtime", "cuda_driver"}) {
        for (const Json &call : slices(category))
            m_launches[call["args"]["correlation"]] = call;
    }
}

std::vector<Json> TraceFile::slices(const std::string &categoryOrName) const
{
    std::vector<Json> found;
    for (const Json &event : root.at("traceEvents")) {
        if (event["ph"] == "X" && (event["cat"] == categoryOrName || event["name"] == categoryOrName))
            found.push_back(event);
    }
    std::ranges::stable_sort(found, {}, [](const Json &event) { return event["ts"].get<double>(); });
    return found;
}

Json TraceFile::getLaunch(const Json &activity) const
{
    const auto found = m_launches.find(activity["args"].value("correlation", -1));
    return found == m_launches.end() ? Json() : found->second;
}

std::string TraceFile::getContext(const Json &activity) const
{
    const Json launch = getLaunch(activity);
    std::vector<Json> ranges;
    for (const char *category : {"user_annotation", "cpu_op"}) {
        std::ranges::copy_if(slices(category), std::back_inserter(ranges), [&](const Json &range) {
            return range["pid"] == launch.at("pid") && range["tid"] == launch.at("tid") &&
                   contains(range, launch["ts"]);
        });
    }
    return joinNames(ranges);
}

std::string TraceFile::getLineage(const Json &activity) const
{
    for (const Json &node : about().at("graph_nodes")) {
        if (node[0] == activity["args"].at("graph node id"))
            return joinNames(about().at("graph_stacks").at(node[1].get<std::size_t>()));
    }
    return {};
}

std::map<std::string, int> TraceFile::activitiesPerStep() const
{
    std::vector<double> launches;
    for (const char *category : {"kernel", "gpu_memcpy", "gpu_memset"}) {
        for (const Json &activity : slices(category))
            launches.push_back(getLaunch(activity).is_null() ? -1.0 : getLaunch(activity)["ts"].get<double>());
    }
    std::map<std::string, int> counts;
    for (const Json &range : slices("user_annotation")) {
        const std::string name = range["name"];
        if (name.starts_with("step ") && !range.contains("/args/clipped"_json_pointer))
            counts[name] =
                static_cast<int>(std::ranges::count_if(launches, [&](double index) { return contains(range, index); }));
    }
    return counts;
}

} // namespace harness
