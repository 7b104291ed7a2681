#pragma once

#include "model/analysis/findings.h"
#include "model/items/view_state.h"
#include "widgets/reports/view_id.h"

#include <QTextBrowser>

namespace warptally {

/// The few things most worth fixing in the selection's window set. They are computed only while they can be seen.
class FindingsPane : public QTextBrowser
{
    Q_OBJECT

public:
    FindingsPane(Document &document, ViewState &state, QWidget *parent = nullptr);

Q_SIGNALS:
    /// The title of the view that has a finding's figures.
    void viewRequested(warptally::ViewId view);

protected:
    void showEvent(QShowEvent *event) override;
    void changeEvent(QEvent *event) override;

private:
    void refresh();
    void showReport();
    void follow(const QUrl &link);

    Document &m_document;
    ViewState &m_state;
    Report m_report;
    bool m_isStale = true;
    Job m_job;
};

} // namespace warptally
