#include "model/items/job.h"

#include <QThreadPool>
#include <QtConcurrentRun>
#include <utility>

namespace warptally {
namespace {

thread_local int busyJobs = 0;

} // namespace

Job::Job(Stale stale, QObject *parent) : QObject(parent), m_stale(stale)
{
    // On few cores a long load would otherwise hold up every short job behind it.
    constexpr int minThreads = 8;
    QThreadPool *pool = QThreadPool::globalInstance();
    pool->setMaxThreadCount(std::max(pool->maxThreadCount(), minThreads));
    connect(&m_watcher, &QFutureWatcherBase::finished, this, &Job::finish);
}

Job::~Job()
{
    cancel();
    busyJobs -= isBusy() ? 1 : 0;
}

bool Job::anyBusy()
{
    return busyJobs > 0;
}

void Job::cancel()
{
    m_next = nullptr;
    if (m_progress)
        m_progress->cancelled = true;
}

double Job::fractionDone() const
{
    return m_progress && m_progress->total > 0 ? std::min(1.0, double(m_progress->done) / double(m_progress->total))
                                               : 0;
}

void Job::queue(Task task)
{
    if (m_stale == Stale::Drop)
        cancel();
    m_next = std::move(task);
    if (!isBusy()) {
        runNext();
        Q_EMIT busyChanged(true);
    }
}

void Job::runNext()
{
    ++busyJobs;
    m_progress = std::make_shared<Progress>();
    m_watcher.setFuture(
        QtConcurrent::run([this, task = std::exchange(m_next, nullptr), progress = m_progress]() -> Delivery {
            try {
                return task(*progress);
            } catch (const std::exception &error) {
                // `this` is used only on delivery, which a destroyed job never makes.
                return [this, message = QString::fromUtf8(error.what())] { Q_EMIT failed(message); };
            }
        }));
}

void Job::finish()
{
    const Delivery deliver = m_watcher.future().takeResult();
    const bool isRequested = !m_progress->cancelled;
    m_progress = nullptr;
    --busyJobs;
    if (m_next)
        runNext();
    else
        Q_EMIT busyChanged(false);
    if (isRequested)
        deliver();
}

} // namespace warptally
