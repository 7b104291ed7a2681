#pragma once

#include "model/analysis/source_files.h"
#include "model/items/job.h"
#include "model/items/view_state.h"

#include <QWidget>

class QLabel;
class QTreeWidget;

namespace warptally {

/// A source file, with the filtered activities' time beside each line.
class SourceView : public QWidget
{
    Q_OBJECT

public:
    SourceView(Document &document, ViewState &state, QWidget *parent = nullptr);

    /// `source` is a value of `Dimension::Source`.
    void showSource(const std::string &source);
    /// Files that are not at their recorded path are looked for under each root. Roots are kept in the settings.
    void addSourceRoot(const QString &directory);

Q_SIGNALS:
    void sourceRootRequested();

private:
    void loadFile();
    void refreshTimes();
    void showTimes(const std::map<int, Total> &totals, Total whole, std::int64_t divisor);

    Document &m_document;
    ViewState &m_state;
    QLabel *m_title;
    QTreeWidget *m_lines;
    SourceLocation m_location;
    /// The lines that show a time.
    std::vector<int> m_timedLines;
    Job m_job{Job::Stale::Finish};
};

} // namespace warptally
