#pragma once

#include "model/items/view_state.h"
#include "model/reports/report_kind.h"
#include "widgets/reports/report_display.h"

class QComboBox;

namespace warptally {

/// Shows a target in the timeline, or chooses its tile.
void goTo(ViewState &state, const NavigationTarget &target);

/// A report on the selection's window set. It is computed off the GUI thread, and only while it can be seen.
class ReportView : public ReportDisplay
{
    Q_OBJECT

public:
    ReportView(const ReportKind &kind, Document &document, ViewState &state, QWidget *parent = nullptr);

    [[nodiscard]] const ReportKind &kind() const { return m_kind; }
    [[nodiscard]] const std::map<std::string, std::string> &options() const { return m_options; }
    /// As on the command line; an empty value takes the option away.
    void setOption(const std::string &flag, const std::string &value);
    /// For a report that is not of one set.
    void hideWindowSets();

protected:
    void showEvent(QShowEvent *event) override;

private:
    void refresh();

    const ReportKind &m_kind;
    Document &m_document;
    ViewState &m_state;
    QComboBox *m_sets;
    std::map<std::string, std::string> m_options;
    /// What the report is of, or is being computed for.
    std::optional<std::pair<Recipe, std::string>> m_subject;
    Job m_job;
};

} // namespace warptally
