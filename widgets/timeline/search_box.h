#pragma once

#include "model/items/view_state.h"

#include <QWidget>

class QLabel;
class QLineEdit;

namespace warptally {

/// Lights the slices whose name holds the typed text, and steps through them.
class SearchBox : public QWidget
{
    Q_OBJECT

public:
    SearchBox(Document &document, ViewState &state, QWidget *parent = nullptr);

    void step(bool forwards);
    void activate();

Q_SIGNALS:
    /// The user has left with Esc.
    void dismissed();

protected:
    void keyPressEvent(QKeyEvent *event) override;
    bool event(QEvent *event) override;

private:
    void search();

    Document &m_document;
    ViewState &m_state;
    QLineEdit *m_text;
    QLabel *m_count;
    Job m_job;
    std::shared_ptr<const ActivityTable> m_searched;
    std::shared_ptr<const HighlightSet> m_highlightSet;
    /// A step asked for before the answer came.
    std::optional<bool> m_pendingStep;
};

} // namespace warptally
