#pragma once

#include "model/items/view_state.h"
#include "widgets/recipe/rule_form.h"

#include <QDialog>

class QLabel;
class QPushButton;

namespace warptally {

/// Edits one rule, counts what it matches as the user types, and puts it in the recipe on OK. It deletes itself.
class RuleDialog : public QDialog
{
    Q_OBJECT

public:
    /// `original` is the rule being replaced, if any.
    RuleDialog(Document &document, ViewState &state, RuleForm form, std::optional<Rule> original, QWidget *parent);

    /// Opens a dialog on the set of that name, or on a new one if the name is empty.
    static void editWindows(Document &document, ViewState &state, const std::string &name, QWidget *parent);

    void accept() override;

private:
    [[nodiscard]] Rule validateRule() const;
    void count();
    void showStatus(const QString &text, bool isValid);

    Document &m_document;
    ViewState &m_state;
    RuleForm m_form;
    std::optional<Rule> m_original;
    QLabel *m_status;
    QPushButton *m_ok = nullptr;
    Job m_job;
};

/// The recipe's list that holds rules like `rule`, passed to `change` along with the rule.
template <typename Change>
void addListArgument(Recipe &recipe, const Rule &rule, Change &&change)
{
    Rules &rules = recipe.rules;
    auto lists = std::tie(recipe.windows, rules.roles, rules.fields, rules.folds, rules.families, recipe.counters);
    std::visit([&]<typename Entry>(const Entry &entry) { change(std::get<std::vector<Entry> &>(lists), entry); }, rule);
}

} // namespace warptally
