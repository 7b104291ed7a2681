#pragma once

#include "model/base/progress.h"

#include <QFutureWatcher>

#include <functional>
#include <memory>

namespace warptally {

/// Runs one piece of work at a time off the GUI thread. Asking again replaces what has not started yet.
class Job : public QObject
{
    Q_OBJECT

public:
    /// What becomes of running work when newer work is asked for. A drag finishes it, or it would never show a result.
    enum class Stale { Drop, Finish };

    explicit Job(Stale stale = Stale::Drop, QObject *parent = nullptr);
    ~Job() override;

    /// Calls `work(Progress &)` on another thread, then `done(result)` on this one. `work` must own all that it reads.
    template <typename Work, typename Done>
    void start(Work work, Done done)
    {
        queue([work = std::move(work), done = std::move(done)](Progress &progress) -> Delivery {
            return [done, result = std::make_shared<decltype(work(progress))>(work(progress))] {
                done(std::move(*result));
            };
        });
    }

    void cancel();
    [[nodiscard]] bool isBusy() const { return m_progress != nullptr; }
    /// Whether any job of this thread is.
    [[nodiscard]] static bool anyBusy();
    /// From 0 to 1.
    [[nodiscard]] double fractionDone() const;

Q_SIGNALS:
    void failed(const QString &message);
    void busyChanged(bool busy);

private:
    using Delivery = std::function<void()>;
    using Task = std::function<Delivery(Progress &)>;

    void queue(Task task);
    void runNext();
    void finish();

    Stale m_stale;
    Task m_next;
    std::shared_ptr<Progress> m_progress;
    QFutureWatcher<Delivery> m_watcher;
};

} // namespace warptally
