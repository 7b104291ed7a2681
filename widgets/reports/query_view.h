#pragma once

#include "model/items/view_state.h"

#include <QWidget>

class QComboBox;
class QPlainTextEdit;
class QPushButton;

namespace warptally {

class ReportDisplay;

/// An editor for SQL, and its result. A query runs off the GUI thread, and can be stopped.
class QueryView : public QWidget
{
    Q_OBJECT

public:
    QueryView(Document &document, ViewState &state, QWidget *parent = nullptr);

protected:
    bool eventFilter(QObject *watched, QEvent *event) override;

private:
    void run();
    void stop();
    void say(const QString &title, const QString &more = {});
    void showSets();

    Document &m_document;
    ViewState &m_state;
    QPlainTextEdit *m_editor;
    QComboBox *m_sets;
    QPushButton *m_button;
    ReportDisplay *m_result;
    Job m_job;
};

} // namespace warptally
