#pragma once

#include "model/analysis/rule_matches.h"
#include "model/items/view_state.h"

#include <QWidget>

class QMenu;
class QToolButton;

namespace warptally {

class TableView;

/// Lists the recipe's window sets and rules with what each matches, and edits them.
class RecipePane : public QWidget
{
    Q_OBJECT

public:
    RecipePane(Document &document, ViewState &state, QWidget *parent = nullptr);

    /// Adds "Change Family", for a kernel of this demangled name.
    void addFamilyMenu(QMenu &menu, const std::string &kernel);
    /// Adds "Make Windows from This Range".
    void addRangeAction(QMenu &menu, const std::string &range);

protected:
    void showEvent(QShowEvent *event) override;

private:
    QToolButton *addButton(const QString &name, const QString &text);
    void refresh();
    void showRules(const std::vector<std::string> &matches);
    void enableButtons();
    void editRule(std::size_t entry);
    void removeRule(std::size_t entry);
    void moveRule(std::size_t entry, int by);

    Document &m_document;
    ViewState &m_state;
    TableView *m_table;
    QLayout *m_buttons;
    QToolButton *m_edit;
    QToolButton *m_remove;
    QToolButton *m_up;
    QToolButton *m_down;
    std::vector<Rule> m_rules;
    std::optional<Rule> m_followed;
    Job m_job;
};

} // namespace warptally
