#include "model/timeline/area.h"
#include "model/timeline/highlights.h"
#include "model/timeline/overview.h"
#include "tests/support/report_reader.h"
#include "tests/support/test_main.h"

#include <numeric>
#include <random>

using namespace warptally;
using namespace warptally::testing;

namespace {

struct RandomSlices {
    RandomSlices(std::mt19937 &random, Row count) : rows(count)
    {
        std::iota(rows.begin(), rows.end(), 0);
        for (Ns time = 0; start.size() < count; time += random() % 20 == 0 ? random() % 3000 : random() % 9) {
            start.push_back(time);
            duration.push_back(static_cast<Ns>(random() % (random() % 30 == 0 ? 900 : 12)));
        }
    }

    std::vector<Ns> start;
    std::vector<Ns> duration;
    std::vector<Row> rows;
};

std::shared_ptr<const TimelineIndex> indexOf(const Analysis &analysis)
{
    return std::make_shared<const TimelineIndex>(buildTimelineIndex(analysis.trace, {}));
}

} // namespace

class TestTimeline : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void piecesCoverWhatAScanFinds()
    {
        std::mt19937 random(8);
        for (int round = 0; round < 100; ++round) {
            const RandomSlices slices(random, random() % 700);
            const Lane lane(slices.start, slices.duration, slices.rows);
            const auto from = static_cast<Ns>(random() % 20000);
            const TimeRange view{from, from + static_cast<Ns>(random() % 20000)};
            const auto resolution = static_cast<Ns>(random() % 400);
            std::vector<Lane::LodNode> pieces;
            lane.visit(view, resolution, [&](const Lane::LodNode &piece) { pieces.push_back(piece); });
            for (const Lane::LodNode &piece : pieces)
                QVERIFY(piece.span.length() <= resolution || piece.span == lane.span(piece.row));
            for (const Row row : slices.rows) {
                const TimeRange span = lane.span(row);
                const auto holds = [&](const Lane::LodNode &piece) {
                    return piece.span.start <= span.start && span.end <= piece.span.end &&
                           slices.duration[piece.row] >= span.length();
                };
                QVERIFY(!span.intersects(view) || std::ranges::any_of(pieces, holds));
            }
        }
    }

    void piecesFollowPixelsNotSlices()
    {
        std::mt19937 random(9);
        const RandomSlices slices(random, 200'000);
        const Ns end = slices.start.back();
        int pieces = 0;
        double sum = 0;
        Lane(slices.start, slices.duration, slices.rows).visit({0, end}, end / 100, [&](const Lane::LodNode &piece) {
            ++pieces;
            sum += piece.sum;
        });
        QVERIFY2(pieces < 800, qPrintable(QString::number(pieces)));
        QCOMPARE(sum, double(std::reduce(slices.duration.begin(), slices.duration.end())));
    }

    void packsSlicesWithoutOverlap()
    {
        std::mt19937 random(10);
        const RandomSlices slices(random, 3000);
        std::vector<Row> seen;
        for (const Lane &lane : packLanes(slices.start, slices.duration, slices.rows)) {
            for (std::size_t index = 1; index < lane.rows().size(); ++index)
                QVERIFY(lane.span(lane.rows()[index - 1]).end <= lane.span(lane.rows()[index]).start);
            std::ranges::copy(lane.rows(), std::back_inserter(seen));
        }
        std::ranges::sort(seen);
        QCOMPARE(seen, slices.rows);
    }

    void seriesPeaksMatchAScan()
    {
        std::mt19937 random(11);
        Series series("counter");
        std::vector<double> held;
        for (Ns sample = 0; sample < 77; ++sample) {
            held.insert(held.end(), 10, double(random() % 1000));
            series.add(10 * sample, held.back());
        }
        series.finish();
        QVERIFY(!series.peak({-5, 0}));
        for (int round = 0; round < 300; ++round) {
            const auto start = static_cast<Ns>(random() % 700);
            const Ns end = start + 1 + static_cast<Ns>(random() % 70);
            QCOMPARE(series.peak({start, end}).value(), *std::max_element(held.begin() + start, held.begin() + end));
        }
    }

    void buildsMemoryAndCounterSeries()
    {
        TraceBuilder builder;
        builder.op("a", {0, 9000});
        for (
            const char *event :
            {R"("ph": "i", "name": "[memory]", "ts": 1700000000000001, "args": {"Device Type": 1, "Device Id": 0, "Bytes": 500})",
             R"("ph": "i", "name": "[memory]", "ts": 1700000000000002, "args": {"Device Type": 1, "Device Id": 0, "Bytes": 200})",
             R"("ph": "i", "name": "[memory]", "ts": 1700000000000003, "args": {"Device Type": 0, "Device Id": -1, "Bytes": 9000})",
             R"("ph": "C", "name": "queue", "id": "2", "ts": 1700000000000004, "args": {"depth": 3.5})"})
            builder.raw(std::string(R"({"pid": 100, "tid": 100, )") + event + "}");
        const auto series = collectSeries(analyseTrace(builder).trace->ranks.front());
        QCOMPARE(series.size(), 2U);
        QCOMPARE(std::pair(series[0].title, series[0].maximum()), std::pair(std::string("GPU 0 memory change"), 700.0));
        QCOMPARE(std::pair(series[1].title, series[1].maximum()), std::pair(std::string("queue 2 depth"), 3.5));
    }

    void visitsEachSearchMatchOnce()
    {
        TraceBuilder builder;
        builder.op("aten::MM", {0, 20})
            .op("aten::mm", {0, 10})
            .kernel("plain", 1, {30, 40})
            .kernel("_Z4gemmv", 50, {60, 70})
            .kernel("other", 55, {70, 80});
        const Analysis analysis = analyseTrace(builder);
        const HighlightSet highlights = searchSlices(indexOf(analysis), *analysis.activityTable, "mm", {});
        QCOMPARE(highlights.count, 4);
        std::optional<EventRef> index;
        for (const auto &[number, end] : {std::pair(1, 20), {2, 10}, {3, 40}, {4, 70}, {1, 20}}) {
            const HighlightSet::Step step = highlights.step(index, 0, true).value();
            index = step.event;
            QCOMPARE(std::pair(step.number, highlights.index->getSliceSpan(*index).end - TraceBuilder::epoch),
                     std::pair(std::int64_t{number}, Ns{end}));
        }
        QCOMPARE(highlights.step(index, 0, false)->number, 4);
    }

    void distinguishesSumFromBusyInArea()
    {
        TraceBuilder builder;
        builder.kernel("a", 0, {10, 30}).kernel("a", 0, {100, 110});
        builder.stream = 8;
        builder.kernel("b", 0, {20, 50});
        const Analysis analysis = analyseTrace(builder);
        const AreaSummary summary = summariseArea(
            *indexOf(analysis),
            {TimeRange{0, 100}.shifted(TraceBuilder::epoch), {TimelineTrackId{0}, TimelineTrackId{1}}}, {});
        QVERIFY(summary.total == (Total{2, 50}));
        QCOMPARE(summary.busy, 40);
        QCOMPARE(summary.byName.front().first, "b");
    }

    void distributesKernelsOverBins()
    {
        const Analysis analysis = analyseTrace(TraceBuilder().kernel("sgemm", 0, {50, 225}));
        const Overview overview =
            buildOverview(*analysis.activityTable, TimeRange{0, 400}.shifted(TraceBuilder::epoch), 4);
        QCOMPARE(overview.families.front().load, (std::vector{0.5, 1.0, 0.25, 0.0}));
    }
};

WARPTALLY_REGISTER_TEST(TestTimeline)
#include "tst_timeline.moc"
