#pragma once

#include "model/items/view_state.h"

#include <QLabel>

namespace warptally {

/// Says how much of the time no evidence names, and offers to take a file that would. Hidden when there is none.
class NamingHint : public QLabel
{
    Q_OBJECT

public:
    NamingHint(Document &document, ViewState &state, QWidget *parent = nullptr);

Q_SIGNALS:
    void evidenceRequested();
    void detailsRequested();

private:
    Job m_job;
};

} // namespace warptally
