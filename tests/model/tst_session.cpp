// What a session computes once, and what cancelling leaves. The job is synthetic.
#include "model/analysis/critical_path.h"
#include "model/session/session.h"
#include "tests/support/multi_rank_trace_builder.h"
#include "tests/support/test_main.h"

#include <QTest>

using namespace warptally;
using namespace warptally::testing;

class TestSession : public QObject
{
    Q_OBJECT

    TemporaryDirectory m_directory;

    [[nodiscard]] Session createSession() const { return {Request{{m_directory.path()}}, Progress()}; }

private Q_SLOTS:
    void initTestCase() { MultiRankTraceBuilder().write(m_directory); }

    void keepsCollectivesUntilTheRulesChange()
    {
        Progress progress;
        const Analysis analysis = createSession().getAnalysis(progress);
        const Collectives &collectives = analysis.getCollectives(progress);
        QCOMPARE(collectives.participants.size(), 4U * 30);

        Recipe recipe = analysis.recipe;
        recipe.proposeSteady = false;
        QCOMPARE(&analyse(analysis.trace, recipe, {}, progress, &analysis).getCollectives(progress), &collectives);
        recipe.rules.families.push_back({"other", Pattern("nccl")});
        QVERIFY(analyse(analysis.trace, recipe, {}, progress, &analysis).getCollectives(progress).participants.empty());
    }

    void cachesTheCriticalPathByWindowSet()
    {
        Progress progress;
        const Analysis analysis = createSession().getAnalysis(progress);
        const auto path = analysis.getCriticalPath(analysis.set("steady"), progress);
        QCOMPARE(analysis.getCriticalPath(analysis.set("steady"), progress), path);
        QCOMPARE(path->windows.size(), 5U);
        QCOMPARE(analysis.getCriticalPath(analysis.set("measured"), progress)->windows.size(), 1U);
    }

    void resumesAfterCancellation()
    {
        Session session = createSession();
        Progress cancelled;
        cancelled.cancelled = true;
        QVERIFY_THROWS_EXCEPTION(Cancelled, session.getAnalysis(cancelled));
        Progress progress;
        const Analysis &analysis = session.getAnalysis(progress);
        QVERIFY_THROWS_EXCEPTION(Cancelled, std::ignore = analysis.getCollectives(cancelled));
        QCOMPARE(analysis.getCollectives(progress).participants.size(), 4U * 30);
    }
};

WARPTALLY_REGISTER_TEST(TestSession)
#include "tst_session.moc"
