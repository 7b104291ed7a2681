#include "tests/benchmarks/measure.h"
#include "tests/support/window_driver.h"
#include "widgets/overview/overview_view.h"
#include "widgets/reports/view_list.h"
#include "widgets/timeline/timeline_view.h"
#include "widgets/treemap/breakdown_pane.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QElapsedTimer>
#include <QLineEdit>
#include <QTimer>

#include <format>
#include <print>

namespace warptally::testing {
namespace {

/// Measures the longest time for which the GUI thread answers nothing.
class PauseWatch
{
public:
    PauseWatch()
    {
        QObject::connect(&m_timer, &QTimer::timeout, [this] { note(); });
        m_timer.start(2);
        m_clock.start();
    }

    double longest()
    {
        note();
        return m_longest;
    }

private:
    void note()
    {
        m_longest = std::max(m_longest, toMilliseconds(m_clock.nsecsElapsed()));
        m_clock.restart();
    }

    QTimer m_timer;
    QElapsedTimer m_clock;
    double m_longest = 0;
};

/// Until the timeline and the treemap are painted; the findings may follow later.
void openUntilUsable(WindowDriver &user, const std::filesystem::path &trace)
{
    user.window.open({trace});
    while (!user.window.workspace().breakdown().breakdown() && Job::anyBusy())
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    QApplication::processEvents();
}

std::string timeViews(WindowDriver &user)
{
    std::pair<double, QString> slowest;
    std::pair<double, QString> stiffest;
    for (const QString &title :
         user.window.workspace().views().getEntries() | std::views::transform(&ViewList::Entry::title)) {
        PauseWatch watch;
        const double time = millisecondsFor([&] {
            user.showView(title);
            user.waitUntilIdle();
        });
        slowest = std::max(slowest, {time, title});
        stiffest = std::max(stiffest, {watch.longest(), title});
    }
    user.showView(QStringLiteral("Treemap"));
    return std::format("slowest view {:.0f} ms ({}); longest pause in a view {:.0f} ms ({})", slowest.first,
                       slowest.second.toStdString(), stiffest.first, stiffest.second.toStdString());
}

/// Zooms from the whole capture in to 20 µs and out again, panning on the way. The timeline fills the window.
double frameTime(WindowDriver &user)
{
    constexpr int framesEachWay = 300;
    TimelineView &timeline = user.window.workspace().timeline();
    const TimeRange whole = user.window.document().trace().span;
    std::vector<double> frames;
    for (int frame = -framesEachWay; frame <= framesEachWay; ++frame) {
        const double depth = 1 - std::abs(frame) / double(framesEachWay);
        const auto length = static_cast<Ns>(double(whole.length()) * std::pow(20e3 / double(whole.length()), depth));
        const Ns start =
            whole.start +
            static_cast<Ns>(double(whole.length() - length) *
                            (0.43 + 0.1 * std::sin(frame / 9.0) * double(length) / double(whole.length())));
        frames.push_back(millisecondsFor([&] {
            user.window.state().viewport.setView({start, start + length});
            timeline.viewport()->update();
            QApplication::processEvents();
        }));
    }
    return percentile(frames, 0.95);
}

double measureWindowDragDelay(WindowDriver &user)
{
    QWidget &canvas = *user.window.workspace().overview().canvas();
    const BreakdownPane &pane = user.window.workspace().breakdown();
    const Ns length = user.window.document().trace().span.length();
    QTest::mousePress(&canvas, Qt::LeftButton, {}, user.getWindowPoint(0, 0).toPoint());
    user.waitUntilIdle();
    std::vector<double> delays;
    for (Ns step = 1; step <= 20; ++step) {
        delays.push_back(millisecondsFor([&] {
            const auto before = pane.breakdown();
            QMouseEvent move(QEvent::MouseMove, user.getWindowPoint(0, length / 50 * step), {}, Qt::NoButton,
                             Qt::LeftButton, {});
            QApplication::sendEvent(&canvas, &move);
            while (pane.breakdown() == before)
                QApplication::processEvents(QEventLoop::WaitForMoreEvents);
            QApplication::processEvents();
        }));
        user.waitUntilIdle();
    }
    QTest::mouseRelease(&canvas, Qt::LeftButton);
    return percentile(delays, 1);
}

double searchDelay(WindowDriver &user)
{
    auto &box = user.find<QLineEdit>("search");
    std::vector<double> delays;
    for (const char *text : {"nccl", "aten::mm", "launch", "a"}) {
        delays.push_back(millisecondsFor([&] {
            box.setText(QLatin1String(text));
            while (!user.window.state().selection.highlights())
                QApplication::processEvents(QEventLoop::WaitForMoreEvents);
        }));
        box.clear();
        user.waitUntilIdle();
    }
    return percentile(delays, 1);
}

} // namespace

void benchWindow(const std::filesystem::path &trace, double ledgerMilliseconds)
{
    constexpr std::size_t maxRanksUnfolded = 8;
    WindowDriver user;
    qDeleteAll(user.window.findChildren<QAbstractItemModelTester *>());
    user.window.resize(1920, 1080);
    user.waitUntilIdle();
    PauseWatch watch;
    const double opening = millisecondsFor([&] { openUntilUsable(user, trace); });
    user.waitUntilIdle();
    const double pause = watch.longest();
    std::uint64_t events = 0;
    for (const Source &source : user.window.document().trace().sources)
        events += source.events;
    const std::size_t ranks = user.window.document().trace().ranks.size();
    const std::string views = timeViews(user);
    const double dragDelay = measureWindowDragDelay(user);
    const double search = searchDelay(user);
    user.window.workspace().toggleDrawer();
    user.window.workspace().timeline().foldRanks(ranks > maxRanksUnfolded);
    user.waitUntilIdle();
    const double frame = frameTime(user);
    std::print("{}: window on {} events in {} ranks opens in {:.0f} ms, {:.2f} times the ledger, with a longest pause "
               "of {:.0f} ms\n"
               "  95th-percentile frame {:.2f} ms; slowest window drag {:.0f} ms; slowest search {:.0f} ms; {}\n",
               trace.filename().string(), events, ranks, opening, opening / ledgerMilliseconds, pause, frame, dragDelay,
               search, views);
    std::fflush(stdout);
}

} // namespace warptally::testing
