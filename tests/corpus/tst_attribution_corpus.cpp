// Attribution and the tuning reports on real, public traces from ../shared, which is not part of the project.
#include "tests/support/corpus.h"
#include "tests/support/report_reader.h"
#include "tests/support/test_main.h"

#include <QJsonDocument>
#include <QProcess>

#include <cmath>

using namespace warptally;
using namespace warptally::testing;

namespace {

/// Of the rows that `keep` accepts, the sum of one field.
qint64 computeSum(const QJsonValue &rows, const char *field, const std::function<bool(const QJsonValue &)> &keep = {})
{
    qint64 sum = 0;
    for (const QJsonValue row : rows.toArray())
        sum += !keep || keep(row) ? row[field].toInteger() : 0;
    return sum;
}

qint64 nanoseconds(const QJsonValue &milliseconds)
{
    return std::llround(milliseconds.toDouble() * 1e6);
}

} // namespace

class TestAttributionCorpus : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void initTestCase()
    {
        if (!std::filesystem::exists(getSharedPath("traces/MANIFEST.tsv")))
            QSKIP("the corpus is not in ../shared");
    }

    void attributesSyntheticWorkloadByWrapper()
    {
        for (const int seed : {1, 2, 3, 4, 5, 6}) {
            const TemporaryDirectory directory;
            if (QProcess::execute("python3",
                                  {getSharedPath("workload/make_workload.py").c_str(), directory.path().c_str(),
                                   "--seed", QString::number(seed), "--blocks", QString::number(1 + seed % 3)}) != 0)
                QSKIP("python3 is needed to write the workload");
            const QJsonValue expected =
                QJsonDocument::fromJson(readBytes(directory.path("expected.json")).c_str()).object();
            const QJsonValue ledger =
                runWarptally({"report", "ledger", directory.path(), "--recipe", directory.path("recipe.toml")}).json();
            const QJsonObject sites = expected["call_sites"].toObject();
            for (auto site = sites.begin(); site != sites.end(); ++site) {
                const auto isIt = [&](const QJsonValue &row) { return row["unit"] == site.key(); };
                QCOMPARE(computeSum(ledger["dit_steady"]["by_unit"], "ns", isIt),
                         nanoseconds(site->toObject().value("ms")));
                QCOMPARE(computeSum(ledger["dit_steady"]["by_unit"], "count", isIt),
                         site->toObject().value("count").toInteger());
            }
            for (const QString &family : expected["dit_steady"]["by_family"].toObject().keys())
                QCOMPARE(nanoseconds(ledger["dit_steady"]["by_family"][family]),
                         nanoseconds(expected["dit_steady"]["by_family"][family]));
            for (const QJsonValue want : expected["self_attention_by_frame_ms"].toArray()) {
                const auto isIt = [&](const QJsonValue &row) {
                    return row["frame"] == want[0] && row["commit"] == want[1] && row["family"] == want[2];
                };
                QCOMPARE(computeSum(ledger["self_attention_by_frame"], "ns", isIt), nanoseconds(want[3]));
            }
            QCOMPARE(runWarptally({"check", directory.path(), "--recipe", directory.path("recipe.toml")}).status, 0);
        }
    }

    void attributesReplayByCapturePhase()
    {
        const std::string directory = getSharedPath("traces/kineto-rocm/tl-sglang-decode-graph/").string();
        const QJsonValue rows = runWarptally({"report", "pivot", directory + "sglang_Qwen3-8B_decode.json.gz",
                                              "--eager", directory + "bs_32_rank0.json.gz", "--by", "method,op,module"})
                                    .json()["rows"];
        QCOMPARE(computeSum(rows, "count",
                            [](const QJsonValue &row) {
                                return row["method"] == "eager_match" && row["op"] != "" && row["module"] != "";
                            }),
                 544);
        // As TraceLens has it.
        QCOMPARE(computeSum(rows, "ns", [](const QJsonValue &row) { return row["op"] == "aten::mm"; }), 5'782'257);
    }

    void ignoresEagerTraceOfOtherModel()
    {
        const std::string directory = getSharedPath("traces/kineto/cudagraph-leimao/").string();
        const auto countBy = [&](const std::string &eager, const char *method) {
            const QJsonValue rows = runWarptally({"report", "pivot", directory + "trace_with_manual_capture.json.gz",
                                                  "--eager", eager, "--by", "method"})
                                        .json()["rows"];
            return computeSum(rows, "count", [&](const QJsonValue &row) { return row["method"] == method; });
        };
        // Seven launched replays of 34, and two of 33 and 34 that began before the recording.
        QCOMPARE(countBy(directory + "trace_without_manual_capture.json.gz", "eager_match"), 7 * 34 + 33 + 34);
        QCOMPARE(countBy(getSharedPath("traces/kineto/tl-h100-bert"), "graph_position"), 7 * 34 + 33 + 34);
    }

    void resolvesReplayedKernelsByLineage()
    {
        const QJsonValue rows =
            runWarptally({"report", "pivot",
                          getSharedPath("traces/derived/nsys-sqlite-graphs/pdl_two_consumers.sqlite"), "--by",
                          "method"})
                .json()["rows"];
        QCOMPARE(computeSum(rows, "count", [](const QJsonValue &row) { return row["method"] == "graph_node"; }), 75);
    }

    void countsOtherThreadsInStage()
    {
        const QJsonValue stages =
            runWarptally({"report", "stages", getSharedPath("traces/kineto/hta-ns-resolution-ddp")})
                .json()["traces"][0]["gpu_stages"];
        const auto named = [](const char *name) {
            return [name](const QJsonValue &row) { return row["name"] == name; };
        };
        QCOMPARE(stages.toArray().size(), 3);
        QCOMPARE(computeSum(stages, "kernel_count", named("Optimizer.step#SGD.step")), 45);
        QVERIFY(computeSum(stages, "launched_kernel_count", named("## backward ##")) >
                50 * computeSum(stages, "kernel_count", named("## backward ##")));
    }

    void matchesTuningTotalsToLedger()
    {
        for (const char *name :
             {"kineto/tl-b200-eager", "kineto/megatron-tp8", "kineto-rocm/tl-torch-compile", "nsys-sqlite/h100-2gpu"}) {
            const std::string trace = getSharedPath("traces/").string() + name;
            const qint64 total = runWarptally({"report", "ledger", trace}).json()["all_measured"]["gpu_ns"].toInteger();
            QCOMPARE(computeSum(runWarptally({"report", "triage", trace}).json()["groups"], "ns"), total);
            const QJsonValue roofline = runWarptally({"report", "roofline", trace}).json();
            QCOMPARE(computeSum(roofline["rows"], "ns") + roofline["without_shapes_ns"].toInteger() +
                         roofline["without_formula_ns"].toInteger(),
                     total);
            QCOMPARE(computeSum(roofline["rows"], "count",
                                [](const QJsonValue &row) { return row["compute_share"].toDouble() > 1; }),
                     0);
            QCOMPARE(nanoseconds(runWarptally({"report", "coverage", trace}).json()["measured_gpu_ms"]), total);
            QCOMPARE(
                computeSum(runWarptally({"diff", trace, getSharedPath("traces/kineto/tl-h100-bert")}).json()["rows"],
                           "base_ns"),
                total);
        }
    }

    void comparesRealRunPairs()
    {
        const std::string traces = getSharedPath("traces/").string();
        QCOMPARE(runWarptally({"diff", traces + "kineto/hta-diff-pair/control.json.gz",
                               traces + "kineto/hta-diff-pair/test.json.gz"})
                     .json()["verdict"]
                     .toString(),
                 "slower");
        const QJsonValue diff = runWarptally({"diff", traces + "nsys-sqlite/mfu-2gpu-pair/mfu_2gpu_before.sqlite",
                                              traces + "nsys-sqlite/mfu-2gpu-pair/mfu_2gpu_after.sqlite"})
                                    .json();
        QCOMPARE(computeSum(diff["rows"], "base_ns"), 535'200'650);
    }

    void readsAllNcuFiles()
    {
        for (const char *file : {"ncu-csv/details-copy-blocked", "ncu-csv/details-dsocr/ncu.details.csv",
                                 "ncu-csv/metrics-gemm/gemm_tiled.csv", "derived/ncu-pages/cuda_graph_pdl_raw.csv"}) {
            const QJsonValue report = runWarptally({"report", "evidence", getSharedPath("traces/kineto/hta-triton"),
                                                    "--ncu", getSharedPath("traces/").string() + file})
                                          .json();
            QCOMPARE(report["files"][0]["holds"].toString(),
                     QString(file).contains("raw") ? "3 profiles" : "1 profile");
        }
    }
};

WARPTALLY_REGISTER_TEST(TestAttributionCorpus)
#include "tst_attribution_corpus.moc"
