// Each report through the real command line. Reading its JSON also checks it against its schema.
#include "tests/support/report_reader.h"
#include "tests/support/test_main.h"

#include <QCryptographicHash>
#include <QProcess>
#include <QRegularExpression>

#include <format>
#include <utility>

using namespace warptally;
using namespace warptally::testing;

namespace {

void onGpu(TraceBuilder &builder, std::string_view category, std::string_view name, TimeRange span,
           const std::string &args = {})
{
    const int host = std::exchange(builder.pid, 0);
    const int thread = std::exchange(builder.tid, builder.stream);
    builder.slice(category, name, span, args);
    builder.pid = host;
    builder.tid = thread;
}

/// `STAGE encode` runs two GEMMs and a copy; `STAGE decode` a kernel from its own thread and one from another.
TraceBuilder makeTwoStages(bool isAnnotated)
{
    TraceBuilder builder;
    builder.range("ProfilerStep#1", {0, 900 * us})
        .range("STAGE encode", {0, 100 * us})
        .range("inner", {1 * us, 50 * us});
    for (const Ns start : {10 * us, 60 * us})
        builder.op("aten::mm", {start, start + 5 * us}, "\"Input Dims\": [[8, 4], [4, 2]]")
            .kernel("sgemm<a, b>", start + us, {start + 10 * us, start + 30 * us});
    builder.call(80 * us, "cudaMemcpyAsync").activity("Memcpy HtoD", {90 * us, 160 * us}, "gpu_memcpy");
    builder.range("STAGE decode", {200 * us, 300 * us}).kernel("own", 210 * us, {220 * us, 230 * us});
    builder.tid = 101;
    builder.kernel("helper", 250 * us, {400 * us, 440 * us});
    if (isAnnotated) {
        onGpu(builder, "gpu_user_annotation", "STAGE encode", {20 * us, 75 * us});
        onGpu(builder, "gpu_user_annotation", "STAGE encode", {75 * us, 89 * us});
        onGpu(builder, "gpu_user_annotation", "STAGE decode", {220 * us, 230 * us - 10});
    }
    return builder;
}

/// Steps of: a GEMM of 400 µs at one size and of 100 µs at another, `it's <b>` for 200 µs, and `tiny` for 2 µs after
/// the GPU has waited for its launch. Every `drop`-th kernel's record is lost.
TraceBuilder makeTunedRun(int steps, int drop = 0)
{
    TraceBuilder builder;
    builder.header = "\"deviceProperties\": [{\"id\": 0, \"name\": \"NVIDIA H100 80GB HBM3\"}],";
    int id = 0;
    const auto run = [&](std::string_view name, int grid, Ns launch, TimeRange span) {
        builder.slice("cuda_runtime", "cudaLaunchKernel", {launch, launch + us},
                      std::format("\"correlation\": {}", ++id));
        if (drop == 0 || id % drop != 1)
            onGpu(builder, "kernel", name, span,
                  std::format("\"correlation\": {}, \"grid\": [{}, 1, 1], \"block\": [128, 1, 1]", id, grid));
    };
    for (Ns start = 0; start < steps * 1000 * us; start += 1000 * us) {
        builder.range(std::format("ProfilerStep#{}", start / us), {start, start + 1000 * us});
        builder.op(
            "aten::mm", {start, start + 4 * us},
            "\"Input Dims\": [[4000, 5000], [5000, 5000]], \"Input type\": [\"c10::BFloat16\", \"c10::BFloat16\"]");
        run("void cublas::gemm<128, true>(float const*)", 64, start + us, {start + 10 * us, start + 410 * us});
        run("void cublas::gemm<128, true>(float const*)", 16, start + 5 * us, {start + 410 * us, start + 510 * us});
        run("it's <b>", 8, start + 8 * us, {start + 510 * us, start + 710 * us});
        run("tiny", 1, start + 900 * us, {start + 903 * us, start + 905 * us});
    }
    return builder;
}

/// A matching profile for the larger GEMM, one of another size for `it's <b>`, and one of another namespace's `tiny`.
const char *const ncuProfiles = "ID,Kernel Name,Block Size,Grid Size,sm__throughput.avg.pct_of_peak_sustained_elapsed,"
                                "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed\n,,,,%,%\n"
                                "0,\"void gemm<128, 1>(const float *)\",\"(128, 1, 1)\",\"(64, 1, 1)\",91,35\n"
                                "1,it's <b>,\"(128, 1, 1)\",\"(9, 1, 1)\",5,95\n"
                                "2,void tiny<2>(),\"(128, 1, 1)\",\"(1, 1, 1)\",5,95\n";

} // namespace

class TestReports : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void buildsStagesFromAnnotations()
    {
        const TemporaryDirectory directory;
        const std::string bytes = gzip(makeTwoStages(true).json());
        const QJsonValue rank =
            runWarptally({"report", "stages", directory.write("t.json.gz", bytes)}).json()["traces"][0];
        QCOMPARE(rank["sha256"].toString(),
                 QCryptographicHash::hash(QByteArray::fromStdString(bytes), QCryptographicHash::Sha256).toHex());
        QCOMPARE(rank["kernel_count"].toInt(), 4);
        QCOMPARE(rank["gpu_stages"].toArray().size(), 2);
        const QJsonValue encode = rank["gpu_stages"][0];
        QCOMPARE(encode["annotation_count"].toInt(), 2);
        QCOMPARE(encode["union_ms"].toDouble(), 0.069);
        QCOMPARE(encode["cumulative_kernel_ms"].toDouble(), 0.04);
        QCOMPARE(encode["boundary_crossing_kernel_count"].toInt(), 1);
        QCOMPARE(encode["kernels"][0]["name"].toString(), "sgemm<a, b>");
        QVERIFY(encode["copies"].toArray().isEmpty());
        const QJsonValue decode = rank["gpu_stages"][1];
        QCOMPARE(decode["kernel_count"].toInt(), 1);
        QCOMPARE(decode["boundary_crossing_kernel_count"].toInt(), 0);
        QCOMPARE(decode["launched_kernel_count"].toInt(), 2);
        QCOMPARE(decode["launched_kernel_ms"].toDouble(), 0.05);
        QCOMPARE(rank["cpu_stages"][0]["shapes"][0]["input_dims"][1][0].toInt(), 4);
        QCOMPARE(rank["cpu_stages"][0]["ops"][0]["duration_ms"].toDouble(), 0.01);
        QCOMPARE(rank["cpu_stages"][1]["cuda_apis"][0]["count"].toInt(), 2);
    }

    void projectsAndFiltersStages()
    {
        const TemporaryDirectory directory;
        const std::string trace = directory.write("t.json", makeTwoStages(false).json());
        const QJsonValue encode = runWarptally({"report", "stages", trace}).json()["traces"][0]["gpu_stages"][0];
        QCOMPARE(encode["union_ms"].toDouble(), 0.14);
        QCOMPARE(encode["copies"][0]["duration_ms"].toDouble(), 0.07);
        const QJsonValue late =
            runWarptally({"report", "stages", trace, "--window", "late=190us:1ms", "--in", "late"}).json()["traces"][0];
        QCOMPARE(late["gpu_stages"].toArray().size() + late["cpu_stages"].toArray().size(), 2);
        QCOMPARE(runWarptally({"report", "pivot", trace, "--by", "stage", "--format", "csv"}).out,
                 "stage,count,ns\nSTAGE decode,2,50000\nSTAGE encode,2,40000\n");
        QCOMPARE(
            runWarptally({"report", "pivot", trace, "--by", "stage", "--stage", "inner|encode", "--format", "csv"}).out,
            "stage,count,ns\n,2,50000\nSTAGE encode,1,20000\ninner,1,20000\n");
        QCOMPARE(runWarptally({"report", "stages", trace, "--stage", "("}).status, 2);
    }

    void censusCountsAndCheckGates()
    {
        const TemporaryDirectory directory;
        const std::string trace = directory.write("t.json", makeTunedRun(3).json());
        const auto recipe = [&](int expect) {
            return directory.write("r.toml", std::format("[[counter]]\nname = 'gemms'\nkernel = 'gemm'\nexpect = "
                                                         "{}\n[[counter]]\nname = 'steps'\nrange = '^Prof'\n",
                                                         expect));
        };
        const QJsonValue census = runWarptally({"report", "census", trace, "--recipe", recipe(6)}).json();
        QCOMPARE(census["gemms"].toInt(), 6);
        QCOMPARE(census["steps"].toInt(), 3);
        QCOMPARE(census["all_kernels"]["it's <b>"].toInt(), 3);
        QCOMPARE(runWarptally({"report", "census", trace, "--recipe", recipe(6), "--window", "measured=0:1ms"})
                     .json()["steps"]
                     .toInt(),
                 1);

        QCOMPARE(runWarptally({"check", trace, "--recipe", recipe(6)}).status, 0);
        const ProcessResult failed = runWarptally({"check", trace, "--recipe", recipe(7)});
        QCOMPARE(failed.status, 1);
        QVERIFY(failed.out.contains("FAILED  gemms: expected 7, found 6"));
        // The counter is right in each of these; the data is not.
        const std::string text = makeTunedRun(3).json();
        for (const auto &[bytes, count] : {std::pair(makeTunedRun(3, 4).json(), 3),
                                           {text.substr(0, text.size() - 40), 6},
                                           {TraceBuilder().range("r", {0, 5}).json(), 0}}) {
            const ProcessResult outcome =
                runWarptally({"check", directory.write("bad.json", bytes), "--recipe", recipe(count)});
            QCOMPARE(outcome.status, 1);
            QVERIFY2(outcome.out.contains("ok      gemms") && outcome.out.contains("FAILED  data is missing"),
                     outcome.out);
        }
        QVERIFY(runWarptally({"check", trace, "--recipe",
                              directory.write("r.toml", "[[counter]]\nname = 'health'\nkernel = 'x'")})
                    .errors.contains("line 2"));
    }

    void suggestsMissingEvidence()
    {
        const TemporaryDirectory directory;
        TraceBuilder builder;
        builder.call(0, "cudaGraphLaunch").activity("triton_poi_fused_add_0", {10, 40}).kernel("plain", 50, {60, 70});
        const std::string trace = directory.write("t.json", builder.json());
        const QJsonValue before = runWarptally({"report", "evidence", trace}).json();
        QCOMPARE(before["methods"][0]["share"].toDouble(), 0.75);
        QVERIFY(before["unnamed"][0]["needs"].toString().contains("--inductor"));
        const std::string code = directory.write("code.py", "def call(args):\n    triton_poi_fused_add_0.run(x)\n");
        const QJsonValue after = runWarptally({"report", "evidence", trace, "--inductor", code}).json();
        QVERIFY(after["unnamed"].toArray().isEmpty() && after["files"][0]["used"].toBool());
        QCOMPARE(runWarptally({"report", "ledger", trace, "--inductor", code, "-o", code}).status, 2);
        QVERIFY(runWarptally({"report", "ledger", trace, "--eager", directory.path("absent.json")})
                    .errors.contains("absent.json"));
    }

    void splitsCoverageByProfileStatus()
    {
        const TemporaryDirectory directory;
        const QJsonValue report = runWarptally({"report", "coverage", directory.write("t.json", makeTunedRun(4).json()),
                                                "--ncu", directory.write("c.csv", ncuProfiles)})
                                      .json();
        for (const QString set : {"measured", "steady"}) {
            const QJsonValue shares = report[set + "_share_by_ncu_status"];
            QCOMPARE(shares["exact_card"].toDouble(), 400.0 / 702);
            QCOMPARE(shares["representative_only"].toDouble(), 300.0 / 702);
            QCOMPARE(shares["no_card"].toDouble(), 2.0 / 702);
            QCOMPARE(report[set + "_share_with_shape"].toDouble(), 400.0 / 702);
        }
        QCOMPARE(report["uncovered_top"].toArray().size(), 3);
        for (const QJsonValue group : report["uncovered_top"].toArray()) {
            QProcess shell;
            shell.start("sh", {"-c", "ncu() { printf '%s\\n' \"$@\"; }; " + group["ncu_command"].toString()});
            QVERIFY(shell.waitForFinished());
            const QStringList words = QString(shell.readAll()).split(u'\n');
            const QString filter = words.value(words.indexOf("--kernel-name") + 1);
            QVERIFY2(filter.startsWith("regex:") &&
                         QRegularExpression(filter.mid(6)).match(group["kernel"].toString()).hasMatch(),
                     qPrintable(filter));
        }
    }

    void downgradesProfileOfOtherSizeOrGpu()
    {
        const TemporaryDirectory directory;
        TraceBuilder builder;
        builder.header = "\"deviceProperties\": [{\"id\": 0, \"computeMajor\": 9, \"computeMinor\": 0}],";
        builder.pid = 0;
        builder.slice("kernel", "persistent", {0, 100 * us}, "\"grid\": [132, 1, 1], \"block\": [128, 1, 1]");
        const std::string trace = directory.write("trace.json", builder.json());
        const auto getStatus = [&](int microseconds, const char *computeCapability) {
            const std::string ncuProfile = directory.write(
                "card.csv", std::format("ID,Kernel Name,Block Size,Grid Size,CC,Section Name,Metric Name,Metric Unit,"
                                        "Metric Value\n0,persistent,\"(128, 1, 1)\",\"(132, 1, 1)\",{},"
                                        "GPU Speed Of Light Throughput,Duration,us,{}\n",
                                        computeCapability, microseconds));
            return runWarptally({"report", "pivot", trace, "--by", "card", "--ncu", ncuProfile})
                .json()["rows"][0]["card"]
                .toString();
        };
        QCOMPARE(getStatus(130, "9.0"), "exact_card");
        QCOMPARE(getStatus(900, "9.0"), "representative_only");
        QCOMPARE(getStatus(130, "8.0"), "representative_only");
    }

    void propagatesShapesFromEagerTrace()
    {
        const TemporaryDirectory directory;
        const std::string full = makeTunedRun(2).json();
        const std::string bare =
            directory.write("t.json", QString::fromStdString(full).replace("Input Dims", "Other").toStdString());
        QCOMPARE(runWarptally({"report", "coverage", bare}).json()["measured_share_with_shape"].toDouble(), 0);
        const QJsonValue row =
            runWarptally({"report", "roofline", bare, "--eager", directory.write("e.json", full)}).json()["rows"][0];
        QCOMPARE(row["shape"].toString(), "[[4000, 5000], [5000, 5000]]");
        QCOMPARE(row["calls"].toInt(), 2);
    }

    void classifiesOnlyFromMatchingProfiles()
    {
        const TemporaryDirectory directory;
        const std::string whole = directory.write("whole.json", makeTunedRun(8).json());
        const QJsonValue groups =
            runWarptally({"report", "triage", whole, "--ncu", directory.write("c.csv", ncuProfiles)}).json()["groups"];
        QCOMPARE(groups[0]["main_bottleneck"].toString(), "compute");
        QCOMPARE(groups[0]["figures"]["card"]["compute_percent"].toDouble(), 91);
        QCOMPARE(groups[0]["summed_gpu_ms"].toDouble(), 4);
        QCOMPARE(groups[1]["status"].toString(), "unresolved");
        QVERIFY(groups[1]["related_but_not_group_matched_evidence"].toString().contains("c.csv"));
        QCOMPARE(groups[2]["main_bottleneck"].toString(), "launch");

        const ProcessResult three =
            runWarptally({"report", "triage", whole, directory.write("lossy.json", makeTunedRun(8, 3).json()),
                          directory.write("short.json", makeTunedRun(3).json())});
        const QJsonValue checks = three.json()["source_checks"];
        QVERIFY(checks[0]["doubts"].toArray().isEmpty());
        QVERIFY(checks[1]["doubts"][0].toString().contains("lost 11 records"));
        QVERIFY(checks[2]["doubts"][0].toString().contains("6 against 16"));
        QCOMPARE(runWarptally({"report", "triage", whole, directory.write("junk.json", "junk")}).status, 4);
    }

    void appliesKnownPeaks()
    {
        const TemporaryDirectory directory;
        const std::string text = makeTunedRun(2).json();
        const QJsonValue report = runWarptally({"report", "roofline", directory.write("t.json", text)}).json();
        QCOMPARE(report["rows"][0]["flops_per_s"].toDouble(), 5e14);
        QCOMPARE(report["rows"][0]["roof_share"].toDouble(), 500 / 989.4);
        QCOMPARE(report["without_shapes_ns"].toInt(), 604'000);
        const std::string unknown =
            directory.write("u.json", QString::fromStdString(text).replace("H100", "Z9").toStdString());
        const QJsonValue row = runWarptally({"report", "roofline", unknown}).json()["rows"][0];
        QVERIFY(row["bytes_per_s"].toDouble() > 0 && row["roof_share"].isNull());
        const auto withPeak = [&](int teraflops) {
            const std::string recipe =
                std::format("[[peak]]\ndevice = 'Z9'\ngb_per_s = 4000\ntflops = {{ bf16 = {} }}", teraflops);
            return runWarptally({"report", "roofline", unknown, "--recipe", directory.write("r.toml", recipe)})
                .json()["rows"][0];
        };
        QCOMPARE(withPeak(1000)["to_win_ns"].toInt(), 400'000);
        QVERIFY(withPeak(400)["note"].toString().contains("above the compute peak"));
    }

    void failsDiffGateOnLostRecords()
    {
        const TemporaryDirectory directory;
        const std::string base = directory.write("base.json", makeTunedRun(6).json());
        const ProcessResult same = runWarptally({"diff", base, base, "--fail-above", "0"});
        QCOMPARE(same.status, 0);
        QVERIFY(same.json()["comparable"].toBool());
        QCOMPARE(same.json()["rows"][0]["delta_ns"].toInt(-1), 0);
        const std::string lossy = directory.write("lossy.json", makeTunedRun(6, 3).json());
        const ProcessResult lost = runWarptally({"diff", base, lossy, "--by", "rank,family"});
        QCOMPARE(lost.status, 0);
        QVERIFY(!lost.json()["comparable"].toBool(true) && lost.json()["reasons"][0].toString().contains("lost"));
        QCOMPARE(runWarptally({"diff", base, lossy, "--fail-above", "50"}).status, 1);
        const QByteArray markdown = runWarptally({"diff", base, lossy, "--by", "kernel", "--format", "md"}).out;
        QVERIFY(markdown.contains("**Not comparable") && !markdown.contains("<b>"));
        QVERIFY(runWarptally({"diff", base, base, "--format", "csv"})
                    .out.startsWith("unit,status,base_ns,new_ns,delta_ns,"));
        QCOMPARE(runWarptally({"diff", base}).status, 2);
        QCOMPARE(runWarptally({"diff", base, base, "--by", "colour"}).status, 2);
    }
};

WARPTALLY_REGISTER_TEST(TestReports)
#include "tst_reports.moc"
