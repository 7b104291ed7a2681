#include "app/demo/synthetic_capture.h"
#include "model/base/output_file.h"
#include "tests/support/report_reader.h"
#include "tests/support/test_main.h"

#include <QProcess>
#include <QXmlStreamReader>
#include <QtEndian>

#include <csignal>
#include <sys/wait.h>
#include <unistd.h>

using namespace warptally;
using namespace warptally::testing;

namespace {

/// Empty unless the picture is well-formed.
QString svgText(const std::filesystem::path &path)
{
    QXmlStreamReader svg(QByteArray::fromStdString(readBytes(path)));
    QString text;
    while (!svg.atEnd())
        text += svg.readNext() == QXmlStreamReader::Characters ? svg.text().toString() : QString();
    return svg.hasError() ? QString() : text;
}

} // namespace

class TestCommandLine : public QObject
{
    Q_OBJECT

    TemporaryDirectory m_directory;
    std::string m_trace;

private Q_SLOTS:
    void initTestCase()
    {
        TraceBuilder builder;
        builder.range("attn", {0, 100})
            .op("aten::mm", {1, 50})
            .kernel("sgemm<a, b>", 2, {1000, 3001})
            .kernel("sgemm<a, b>", 5, {4000, 5000});
        builder.kernel(R"(=cmd|'<b>x</b>' \"q\" \u001b[2J)", 60, {6000, 6999})
            .call(70, "cudaMemcpyAsync")
            .activity("Memcpy HtoD", {9000, 10000}, "gpu_memcpy");
        m_trace = m_directory.write("run/model.trace.json.gz", gzip(builder.json()));
    }

    void writesDocumentedLedgerFields()
    {
        const ProcessResult outcome =
            runWarptally({"report", "ledger", m_trace, "--window", "early=0:2us", "--window", "early=4000:4001"});
        QCOMPARE(outcome.status, 0);
        QCOMPARE(outcome.errors, "");
        const QJsonValue report = outcome.json();
        QCOMPARE(report["schema"], "warptally.ledger/1");
        QCOMPARE(report["label"], "model");
        QCOMPARE(report["origin_ns"], "1700000000000000000");
        QCOMPARE(report["sources"][0]["events"], 10);
        QCOMPARE(report["health"]["complete"], true);
        QCOMPARE(report["windows_ns"]["measured"][0], (QJsonArray{0, 10000}));
        QCOMPARE(report["measured_gpu_ms_total"], 0.004);
        QCOMPARE(report["early_gpu_ms_total"], 0.003001);
        QCOMPARE(report["all_early"]["boundary_crossing_kernel_count"], 2);
        const QJsonValue block = report["all_measured"];
        QCOMPARE(block["groups"], 2);
        QCOMPARE(block["busy_ms"], 0.005);
        QCOMPARE(block["idle_ms"], 0.005);
        QCOMPARE(block["copies"]["ms"], 0.001);
        QCOMPARE(block["by_family"], (QJsonObject{{"gemm", 0.003001}, {"other", 0.000999}}));
        QCOMPARE(block["by_unit"][0]["unit"], "attn: aten::mm");
        QCOMPARE(block["by_unit"][0]["share"], 3001.0 / 4000);
        QCOMPARE(block["by_unit"][1]["top_kernels"][0]["name"], "=cmd|'<b>x</b>' \"q\" \x1b[2J");
    }

    void escapesNames()
    {
        QCOMPARE(runWarptally({"report", "pivot", "--by", "kernel,stream", m_trace, "--format", "csv"}).out,
                 "kernel,stream,count,ns\n\"sgemm<a, b>\",7,2,3001\n\"'=cmd|'<b>x</b>' \"\"q\"\" \\x1b[2J\",7,1,999\n");
        const QByteArray markdown = runWarptally({"report", "pivot", m_trace, "--by", "kernel", "--format", "md"}).out;
        QVERIFY2(markdown.contains(R"(| =cmd\|'&lt;b&gt;x&lt;/b&gt;' "q" \\x1b\[2J | 1 | 999 |)"), markdown);
    }

    void filtersPivotByKindAndSet()
    {
        const QJsonValue rows = runWarptally({"report", "pivot", m_trace, "--by", "rank,kind", "--kind", "copy,memset",
                                              "--window", "w=5us:1s", "--in", "w"})
                                    .json()["rows"];
        QCOMPARE(rows,
                 QJsonArray({QJsonObject{{"rank", 0}, {"kind", "copy"}, {"count", 1}, {"ns", 1000}, {"ms", 0.001}}}));
    }

    void appliesRecipeRolesAndPivots()
    {
        const std::string recipe =
            m_directory.write("a.toml", "traces = ['run']\n[[role]]\nname = 'core'\nrange = 'attn'\n[[pivot]]\nname = "
                                        "'mm'\nwhere = {op = 'mm$'}\nby = ['family']");
        const QJsonValue report = runWarptally({"report", "ledger", recipe}).json();
        QCOMPARE(report["core_measured"]["gpu_ms"], 0.004);
        QCOMPARE(report["mm"][0]["ns"], 3001);
    }

    void returnsExitStatuses()
    {
        const auto check = [](const std::vector<std::string> &arguments, int status, const char *message) {
            const ProcessResult outcome = runWarptally(arguments);
            QCOMPARE(outcome.status, status);
            QVERIFY2(outcome.errors.contains(message), qPrintable(outcome.errors));
            QCOMPARE(outcome.out.isEmpty(), status != 4);
        };
        check({"report", "ledger"}, 2, "name a trace");
        check({"report", "ledger", m_trace, "--window", "w=5"}, 2, "SET=START:END");
        check({"report", "ledger", m_trace, "--in", "stedy"}, 2, "no window set 'stedy'");
        check({"report", "pivot", m_trace, "--by", "colour"}, 2, "no dimension 'colour'");
        check({"report", "ledger", m_trace, "-o", m_trace}, 2, "is never replaced");
        check({"reprot"}, 2, "neither a file nor a command");
        check({"report", "ledgr", m_trace}, 2, "is followed by one of: ledger, pivot");
        check({"render", m_trace}, 2, "is followed by one of: timeline, treemap");
        check({"ledger", m_trace}, 2, "try warptally report ledger");
        check({m_trace}, 2, "needs a display");
        check({"report", "ledger", m_directory.path("missing.json")}, 3, "missing.json: No such file");
        check({"report", "ledger", m_trace, m_directory.write("rank1.json.gz", "")}, 4, "rank1.json.gz: it is empty");
    }

    void keepsOldFileOnWriteFailure()
    {
        const TemporaryDirectory directory;
        const std::string output = directory.write("ledger.json", "old");
        QProcess shell;
        shell.start("sh", {"-c", R"(ulimit -f 1; exec "$0" report ledger "$1" -o "$2")", WARPTALLY_PROGRAM,
                           m_trace.c_str(), output.c_str()});
        QVERIFY(shell.waitForFinished());
        QCOMPARE(shell.exitCode(), 2);
        QVERIFY(shell.readAllStandardError().contains("cannot write"));
        QCOMPARE(readBytes(output), "old");
        QCOMPARE(std::distance(std::filesystem::directory_iterator(directory.path()), {}), 1);
    }

    void keepsOldFileOnKill()
    {
        const TemporaryDirectory directory;
        const std::string output = directory.write("ledger.json", "old");
        const pid_t child = ::fork();
        if (child == 0) {
            OutputFile file(output);
            file.write("new");
            ::raise(SIGKILL);
        }
        int status = 0;
        QVERIFY(::waitpid(child, &status, 0) == child && WIFSIGNALED(status));
        QCOMPARE(readBytes(output), "old");
    }

    void escapesNamesInImages()
    {
        const TemporaryDirectory directory;
        const std::string name = R"(<a>&amp; ]]> \u0001\u001b\u0085\ufffe\uffff)";
        const std::string trace =
            directory.write("t.json", TraceBuilder().range(name, {0, 900}).kernel(name, 1, {9, 900}).json());
        for (const std::string view : {"timeline", "treemap"}) {
            QCOMPARE(runWarptally({"render", view, trace, "-o", directory.path("picture.svg")}).status, 0);
            QVERIFY(svgText(directory.path("picture.svg")).contains(R"(<a>&amp; ]]> \x01\x1b\x85\ufffe\uffff)"));
        }
    }

    void omitsClippedAxisLabels()
    {
        const TemporaryDirectory directory;
        const std::string trace = directory.write("t.json", TraceBuilder().kernel("k", 0, {9, 100'500'000}).json());
        QCOMPARE(runWarptally({"render", "timeline", trace, "-o", directory.path("picture.svg")}).status, 0);
        const QString text = svgText(directory.path("picture.svg"));
        QVERIFY2(text.contains("90 ms") && !text.contains("100 ms"), qPrintable(text));
    }

    void showsGpuNameInTimeline()
    {
        const TemporaryDirectory directory;
        for (const auto &[device, shown] : {std::pair("\"id\": 0, \"name\": \"\"", "GPU 0 · 1 GPU activity"),
                                            {"\"id\": 5, \"name\": \"MI300X\"", "MI300X · 1 GPU activity"}}) {
            TraceBuilder builder;
            builder.header = std::string("\"deviceProperties\": [{") + device + "}],";
            const std::string trace = directory.write("t.json", builder.kernel("k", 0, {9, 900}).json());
            QCOMPARE(runWarptally({"render", "timeline", trace, "-o", directory.path("picture.svg")}).status, 0);
            QVERIFY2(svgText(directory.path("picture.svg")).contains(shown), shown);
        }
    }

    void preservesLedgerInCut()
    {
        const TemporaryDirectory directory;
        demo::writeSyntheticCapture(directory.path("whole"), {.ranks = 2, .steps = 3, .layers = 2});
        for (const std::string set : {"steady", "part"}) {
            const std::vector<std::string> input{directory.path("whole"), "--window", "part=31ms:36ms", "--in", set};
            const auto with = [&](std::vector<std::string> words) {
                words.insert(words.end(), input.begin(), input.end());
                return runWarptally(words);
            };
            QCOMPARE(with({"cut", "-o", directory.path(set)}).status, 0);
            const QJsonValue cut = runWarptally({"report", "ledger", directory.path(set)}).json();
            const QJsonValue expected = with({"report", "ledger"}).json()[QString::fromStdString("all_" + set)];
            QVERIFY(expected["kernel_count"].toInt() > 10);
            for (const char *key : {"by_unit", "by_method", "copies", "busy_ms"})
                QCOMPARE(cut["all_measured"][key], expected[key]);
            QCOMPARE(cut["health"]["warnings"], QJsonArray());
            QVERIFY(with({"cut", "-o", directory.path(set)}).errors.contains("already there"));
        }
    }

    void rendersWithNoDisplay()
    {
        for (const std::string view : {"timeline", "treemap"}) {
            QCOMPARE(runWarptally({"render", view, m_trace, "-o", m_directory.path("picture.png"), "--width", "900",
                                   "--height", "400"})
                         .status,
                     0);
            const std::string png = readBytes(m_directory.path("picture.png"));
            QCOMPARE(png.substr(1, 3), "PNG");
            QCOMPARE(qFromBigEndian<quint32>(png.data() + 16), 900U);

            QCOMPARE(runWarptally({"render", view, m_trace, "-o", m_directory.path("picture.svg")}).status, 0);
            const QString text = svgText(m_directory.path("picture.svg"));
            QVERIFY2(text.contains(view == "treemap" ? "attn: aten::mm" : "=cmd"), qPrintable(text));
        }
        QCOMPARE(runWarptally({"render", "treemap", m_trace, "-o", m_directory.path("picture.bmp")}).status, 2);
    }
};

WARPTALLY_REGISTER_TEST(TestCommandLine)
#include "tst_command_line.moc"
