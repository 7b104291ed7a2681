#pragma once

#include "model/items/view_state.h"
#include "model/timeline/slice_details.h"

#include <QWidget>

class QToolButton;

namespace warptally {

class Heading;
class TableView;

/// What is selected in the timeline: one slice with its arguments and links, or an area's totals.
class SlicePane : public QWidget
{
    Q_OBJECT

public:
    SlicePane(Document &document, ViewState &state, QWidget *parent = nullptr);

private:
    void refresh();
    void showSlice(EventRef event, std::vector<Detail> details);
    void showArea(TimeRange span, const AreaSummary &summary);

    Document &m_document;
    ViewState &m_state;
    Heading *m_heading;
    TableView *m_table;
    QToolButton *m_findTile;
    Job m_job{Job::Stale::Finish};
    std::vector<Detail> m_details;
};

} // namespace warptally
