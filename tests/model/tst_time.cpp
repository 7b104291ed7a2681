#include "model/base/time.h"
#include "tests/support/test_main.h"

#include <QTest>

#include <random>

using namespace warptally;

class TestTime : public QObject
{
    Q_OBJECT

private slots:
    void readsMicroseconds_data()
    {
        QTest::addColumn<QByteArray>("text");
        QTest::addColumn<Ns>("expected");
        QTest::newRow("whole") << QByteArray("12") << Ns{12'000};
        QTest::newRow("more than a double holds") << QByteArray("1712195495522624.817") << Ns{1712195495522624817};
        QTest::newRow("rounds up") << QByteArray("13.311999999999999") << Ns{13'312};
        QTest::newRow("rounds down") << QByteArray("0.0014") << Ns{1};
        QTest::newRow("half") << QByteArray("0.0005") << Ns{1};
        QTest::newRow("negative") << QByteArray("-1.5") << Ns{-1'500};
        QTest::newRow("exponent") << QByteArray("1.7e+15") << Ns{1'700'000'000'000'000'000};
        QTest::newRow("small exponent") << QByteArray("25E-3") << Ns{25};
        QTest::newRow("vanishing") << QByteArray("9e-30") << Ns{0};
        QTest::newRow("rounds by its 20th digit") << QByteArray("1712195495522624.8175") << Ns{1712195495522624818};
        QTest::newRow("rounds only once") << QByteArray("0.00049999999999999999999999") << Ns{0};
        QTest::newRow("many zeros") << QByteArray("0.000000000000000000000000125e25") << Ns{1'250};
        QTest::newRow("too large") << QByteArray("18446744073709551615") << maxTimestamp;
    }

    void readsMicroseconds()
    {
        QFETCH(QByteArray, text);
        QTEST(parseDecimalTime(text.toStdString(), 3).value(), "expected");
    }

    void refusesWhatIsNoTime()
    {
        for (const char *text : {"", "-", ".", "1e", "1.2.3", "inf", "1 min", "1,5"})
            QVERIFY2(!parseTime(text), text);
    }

    void writesTimes()
    {
        QCOMPARE(formatShortTime(999), "999 ns");
        QCOMPARE(formatShortTime(812'440'000), "812.4 ms");
        QCOMPARE(formatExactTime(1'500), "1.5 µs");
        QCOMPARE(formatExactTime(20 * second), "20 s");
        QCOMPARE(formatDecimalTime(-7, 3), "-0.007");
    }

    void roundTripsExactTime()
    {
        std::mt19937_64 random(1);
        for (int round = 0; round < 2000; ++round) {
            const Ns time = static_cast<Ns>(random()) >> (2 + round % 60);
            QCOMPARE(parseTime(formatExactTime(time)).value(), time);
        }
    }

    void computesBusyTimeAsUnion()
    {
        std::mt19937 random(2);
        for (int round = 0; round < 200; ++round) {
            std::vector<TimeRange> spans;
            std::vector<bool> covered(120);
            for (int count = 0; count < 8; ++count) {
                const auto start = static_cast<Ns>(random() % 100);
                spans.push_back({start, start + static_cast<Ns>(random() % 20)});
                std::fill(covered.begin() + start, covered.begin() + spans.back().end, true);
            }
            std::sort(spans.begin(), spans.end());
            BusyTime busy;
            for (const TimeRange span : spans)
                busy.add(span);
            Ns merged = 0;
            for (const TimeRange span : mergeSpans(spans))
                merged += span.length();
            QCOMPARE(busy.total(), std::count(covered.begin(), covered.end(), true));
            QCOMPARE(merged, busy.total());
        }
    }
};

WARPTALLY_REGISTER_TEST(TestTime)
#include "tst_time.moc"
