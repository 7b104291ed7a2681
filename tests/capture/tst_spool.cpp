#include "capture/client/spool_reader.h"
#include "model/base/errors.h"
#include "tests/support/test_main.h"

#include <QTest>

#include <numeric>
#include <random>
#include <set>
#include <sys/mman.h>
#include <unistd.h>

using namespace warptally;
using namespace warptally::capture;

/// The client's logic, on spools that are written here.
class TestSpool : public QObject
{
    Q_OBJECT

    struct Spool {
        int file = ::memfd_create("spool", 0);
        SpoolReader reader{wire::Descriptor(file), std::nullopt};
        off_t size = 0;

        void feed(std::string_view bytes)
        {
            size += ::pwrite(file, bytes.data(), bytes.size(), size);
            reader.read();
        }

        [[nodiscard]] WindowEvents countEvents(TimeRange span) const
        {
            RankCapture window = reader.snapshot();
            window.span = span;
            return selectEvents(window);
        }
    };

    static std::string beginning()
    {
        std::string log;
        wire::append(log, wire::Began{1});
        wire::append(log, wire::Text{}, std::string_view("name"));
        return log;
    }

private slots:
    void keepsWhatTheWindowLaunched()
    {
        std::mt19937 random(3);
        for (int round = 0; round < 100; ++round) {
            const TimeRange window{300, 700};
            std::vector<std::string> records;
            std::set<std::uint32_t> expected;
            for (std::uint32_t id = 1; id <= 60; ++id) {
                const Ns launched = 1 + random() % 1000;
                const Ns started = launched + random() % 400;
                const bool hasLaunch = random() % 4 != 0;
                if (hasLaunch)
                    wire::append(records.emplace_back(),
                                 wire::Call{.start = launched, .end = launched, .correlation = id});
                wire::append(records.emplace_back(),
                             wire::Activity{.start = started, .end = started + 5, .correlation = id});
                if (const Ns time = hasLaunch ? launched : started; time >= 300 && time < 700)
                    expected.insert(id);
            }
            std::ranges::shuffle(records, random);
            const std::string log = std::accumulate(records.begin(), records.end(), beginning());
            Spool spool;
            for (std::size_t index = 0, size = 0; index < log.size(); index += size)
                spool.feed(std::string_view(log).substr(index, size = 1 + random() % 700));

            std::set<std::uint32_t> kept;
            for (const wire::Activity &activity : spool.countEvents(window).activities)
                kept.insert(activity.correlation);
            QCOMPARE(kept, expected);
        }
    }

    void remembersThatAForgottenLaunchCameBefore()
    {
        Spool spool;
        std::string log = beginning();
        wire::append(log, wire::Call{.start = 10, .end = 11, .correlation = 5});
        spool.feed(std::exchange(log, {}));
        spool.reader.discardBefore(100);
        QVERIFY(spool.reader.snapshot().batches.empty());
        for (const std::uint32_t id : {5, 6})
            wire::append(log, wire::Activity{.start = 150, .end = 160, .correlation = id});
        spool.feed(log);
        const WindowEvents events = spool.countEvents({100, 200});
        QCOMPARE(events.activities.size(), 1U);
        QCOMPARE(events.activities[0].correlation, 6U);
    }

    void distrustsTimesFromAnotherClockOrAfterTheEnd()
    {
        Spool spool;
        std::string log = beginning();
        wire::append(log, wire::Call{.start = 10, .end = 11, .correlation = 5});
        wire::append(log, wire::Activity{.start = 999 * hour, .end = 999 * hour, .correlation = 5});
        wire::append(log, wire::Disabled{500});
        wire::append(log, wire::Activity{.start = 20, .end = 501, .correlation = 5});
        spool.feed(log);
        const WindowEvents events = spool.countEvents({1, 100});
        QCOMPARE(events.unfinished, 1U);
        QCOMPARE(events.activities.at(0).start, 0);
        QCOMPARE(spool.reader.snapshot().implausibleTimes, 1U);
    }

    void refusesADamagedSpool()
    {
        std::string log = beginning();
        wire::append(log, wire::Activity{.name = wire::TextId{1}});
        QVERIFY_THROWS_EXCEPTION(InputError, Spool().feed(log));
        QVERIFY_THROWS_EXCEPTION(InputError, Spool().feed(std::string(8, '\0')));
        QVERIFY_THROWS_EXCEPTION(InputError, Spool().feed(std::string("\x7f\0\0\0\0\0\0\0", 8)));
    }

    void countsRangesInOrderOfStart()
    {
        RangeCounter counter({Pattern("^step"), 1, 2});
        const auto add = [&](std::uint64_t id, Ns start, std::string_view name) {
            counter.opened(wire::RangeId{id}, start, name);
        };
        add(1, 5, "step, before counting began");
        add(2, 40, "step b");
        add(3, 20, "step, skipped");
        add(4, 25, "other");
        counter.countCompletedRanges({10, 30});
        QVERIFY(!counter.start());
        add(5, 35, "step a, which another thread reports late");
        add(6, 50, "step c");
        counter.closed(wire::RangeId{2}, 45);
        counter.countCompletedRanges({10, 60});
        QCOMPARE(counter.start(), 35);
        QVERIFY(!counter.end());
        counter.closed(wire::RangeId{5}, 70);
        QCOMPARE(counter.end(), 70);
    }

    void readsPyTorchLabels_data()
    {
        QTest::addColumn<QByteArray>("text");
        QTest::addColumn<QString>("expected");
        const auto row = [](const char *text, const char *expected) {
            QTest::newRow(text) << QByteArray(text) << expected;
        };
        row("aten::mm, op_id = 7", "op aten::mm");
        row("aten::mm", "op aten::mm");
        row("aten::add, seq = 3, op_id = 9, sizes = [[4, 2], []], input_op_ids = [(8,0), (0,-1)]",
            "op aten::add #3 [[4, 2], []]");
        row("_C::rms_norm, op_id = 2", "op _C::rms_norm");
        row("MmBackward0, seq = 3, op_id = 20", "backward MmBackward0 #3");
        row("autograd::engine::evaluate_function: torch::autograd::AccumulateGrad, op_id = 4",
            "backward autograd::engine::evaluate_function: torch::autograd::AccumulateGrad");
        row("FSDP::pre_forward (layers.0), op_id = 5", "range FSDP::pre_forward (layers.0)");
        row("FSDP::pre_forward, op_id = 5", "range FSDP::pre_forward");
        row("thrust::sort", "range thrust::sort");
        row("batch, seq = long", "range batch, seq = long");
        row(", op_id = 1", "range ");
    }

    void readsPyTorchLabels()
    {
        QFETCH(QByteArray, text);
        const NvtxLabel label = readNvtxLabel(text.constData());
        std::string found = label.isBackward ? "backward " : label.isOperator ? "op " : "range ";
        found.append(label.name).append(label.sequence ? " #" + std::to_string(*label.sequence) : "");
        found.append(label.sizes.empty() ? "" : " ").append(label.sizes);
        QTEST(QString::fromStdString(found), "expected");
    }
};

WARPTALLY_REGISTER_TEST(TestSpool)
#include "tst_spool.moc"
