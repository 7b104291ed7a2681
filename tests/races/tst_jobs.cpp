#include "model/items/job.h"
#include "tests/support/report_reader.h"
#include "tests/support/test_main.h"

#include <QThreadPool>

#include <random>

using namespace warptally;
using namespace warptally::testing;

class TestJobs : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void deliversOnlyLatestResult()
    {
        const TemporaryDirectory directory;
        Paths paths;
        for (Ns length = 1; length <= 3; ++length) {
            TraceBuilder builder;
            for (Ns index = 0; index < 2000; ++index)
                builder.kernel("k", 10 * index, {10 * index + 5, 10 * index + 5 + length});
            paths.push_back(directory.write(std::to_string(length), gzip(builder.json())));
        }
        std::mt19937 random(1);
        for (int round = 0; round < 12; ++round) {
            auto job = std::make_unique<Job>();
            std::vector<Ns> sums;
            for (const auto &path : paths) {
                sums.clear();
                job->start([path](Progress &progress) { return loadTrace({path}, progress); },
                           [&](const Trace &trace) { sums.push_back(trace.ranks.front().activities.duration.at(0)); });
                QTest::qWait(int(random() % 3));
                QVERIFY(job->fractionDone() <= 1);
            }
            // Closing a window destroys its jobs while they run.
            if (round % 3 == 0)
                job.reset();
            QTRY_VERIFY_WITH_TIMEOUT(!Job::anyBusy(), 60'000);
            QVERIFY(!job || sums == std::vector<Ns>{3});
        }
        QThreadPool::globalInstance()->waitForDone();
    }
};

WARPTALLY_REGISTER_TEST(TestJobs)
#include "tst_jobs.moc"
