#include "widgets/recipe/recipe_pane.h"

#include "model/base/demangle.h"
#include "model/items/colors.h"
#include "model/items/qt_text.h"
#include "model/trace/names.h"
#include "widgets/recipe/rule_dialog.h"
#include "widgets/table_view.h"

#include <QBoxLayout>
#include <QMenu>
#include <QToolButton>

#include <set>

namespace warptally {

RecipePane::RecipePane(Document &document, ViewState &state, QWidget *parent)
    : QWidget(parent), m_document(document), m_state(state), m_table(new TableView(QStringLiteral("rules"))),
      m_buttons(new QHBoxLayout)
{
    // The order of rules has a meaning.
    m_table->setSortingEnabled(false);
    m_buttons->setContentsMargins(4, 0, 4, 2);
    QToolButton *add = addButton(QStringLiteral("addRule"), tr("Add "));
    add->setPopupMode(QToolButton::InstantPopup);
    add->setMenu(new QMenu(add));
    using Kind = RuleForm::Kind;
    for (const Kind kind : {Kind::Windows, Kind::Role, Kind::Field, Kind::Fold, Kind::Family, Kind::Counter}) {
        add->menu()->addAction(RuleForm::makeEmpty(kind).title + u'…', this, [this, kind] {
            (new RuleDialog(m_document, m_state, RuleForm::makeEmpty(kind), std::nullopt, this))->open();
        });
    }
    m_edit = addButton(QStringLiteral("editRule"), tr("Edit…"));
    m_remove = addButton(QStringLiteral("removeRule"), tr("Remove"));
    m_up = addButton(QStringLiteral("ruleUp"), tr("Up"));
    m_down = addButton(QStringLiteral("ruleDown"), tr("Down"));
    m_buttons->addItem(new QSpacerItem(0, 0, QSizePolicy::Expanding));
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(m_table);
    layout->addLayout(m_buttons);

    connect(m_edit, &QToolButton::clicked, this, [this] { editRule(m_table->currentEntry().value()); });
    connect(m_remove, &QToolButton::clicked, this, [this] { removeRule(m_table->currentEntry().value()); });
    connect(m_up, &QToolButton::clicked, this, [this] { moveRule(m_table->currentEntry().value(), -1); });
    connect(m_down, &QToolButton::clicked, this, [this] { moveRule(m_table->currentEntry().value(), 1); });
    connect(m_table, &TableView::entryActivated, this, &RecipePane::editRule);
    connect(m_table->selectionModel(), &QItemSelectionModel::currentChanged, this, &RecipePane::enableButtons);
    connect(&document, &Document::analysisChanged, this, &RecipePane::refresh);
    enableButtons();
}

QToolButton *RecipePane::addButton(const QString &name, const QString &text)
{
    auto *button = new QToolButton;
    button->setObjectName(name);
    button->setText(text);
    m_buttons->addWidget(button);
    return button;
}

void RecipePane::showEvent(QShowEvent *)
{
    refresh();
}

void RecipePane::refresh()
{
    if (!isVisible() || !m_document.isOpen())
        return;
    const Analysis &analysis = m_document.analysis();
    const Rules &rules = analysis.recipe.rules;
    m_rules.clear();
    for (const auto &windows : analysis.sets)
        m_rules.emplace_back(windows->spec);
    const auto append = [this](const auto &...lists) { (std::ranges::copy(lists, std::back_inserter(m_rules)), ...); };
    append(rules.roles, rules.fields, rules.folds, rules.families, analysis.recipe.counters);
    m_table->showEntry(std::nullopt);
    showRules(std::vector<std::string>(m_rules.size(), "…"));
    m_job.start(
        [analysis, all = m_rules](const Progress &progress) {
            std::vector<std::string> matches;
            for (const Rule &rule : all) {
                progress.throwIfCancelled();
                matches.push_back(describeMatches(analysis, rule));
            }
            return matches;
        },
        [this](const std::vector<std::string> &matches) { showRules(matches); });
}

void RecipePane::showRules(const std::vector<std::string> &matches)
{
    std::optional<std::size_t> current = m_table->currentEntry();
    std::vector<TableModel::Entry> entries;
    for (std::size_t index = 0; index < m_rules.size(); ++index) {
        const RuleForm form = RuleForm::of(m_rules[index]);
        entries.push_back(
            {{form.title.section(u' ', 0, 0).toStdString(), form.summary().toStdString(), matches[index]}});
        if (m_followed == m_rules[index])
            current = index;
    }
    m_followed.reset();
    m_table->setContent({tr("Kind"), tr("Rule"), tr("Matches")}, std::move(entries), {2, 6, 7});
    m_table->showEntry(current);
    enableButtons();
}

void RecipePane::enableButtons()
{
    const auto entry = m_table->currentEntry();
    const auto *spec = entry ? std::get_if<WindowSpec>(&m_rules[*entry]) : nullptr;
    const auto isSameKind = [&](std::size_t other) {
        return other < m_rules.size() && m_rules[other].index() == m_rules[*entry].index();
    };
    m_edit->setEnabled(entry.has_value());
    m_remove->setEnabled(entry && (!spec || spec->name != measuredSet || m_document.recipe().findWindows(measuredSet)));
    m_up->setEnabled(entry && !spec && isSameKind(*entry - 1));
    m_down->setEnabled(entry && !spec && isSameKind(*entry + 1));
}

void RecipePane::editRule(std::size_t entry)
{
    (new RuleDialog(m_document, m_state, RuleForm::of(m_rules[entry]), m_rules[entry], this))->open();
}

void RecipePane::removeRule(std::size_t entry)
{
    if (const auto *spec = std::get_if<WindowSpec>(&m_rules[entry]))
        return m_document.removeWindows(spec->name);
    Recipe recipe = m_document.recipe();
    addListArgument(recipe, m_rules[entry], [](auto &list, const auto &rule) {
        if (const auto found = std::ranges::find(list, rule); found != list.end())
            list.erase(found);
    });
    m_document.edit(std::move(recipe), tr("Remove Rule"));
}

void RecipePane::moveRule(std::size_t entry, int by)
{
    Recipe recipe = m_document.recipe();
    addListArgument(recipe, m_rules[entry], [by](auto &list, const auto &rule) {
        const auto from = std::ranges::find(list, rule) - list.begin();
        if (from < std::ssize(list) && from + by >= 0 && from + by < std::ssize(list))
            std::swap(list[from], list[from + by]);
    });
    m_followed = m_rules[entry];
    m_document.edit(std::move(recipe), tr("Move Rule"));
}

void RecipePane::addFamilyMenu(QMenu &menu, const std::string &kernel)
{
    const Pattern exactly('^' + Pattern::escape(kernel) + '$');
    std::set<std::string> names{"other"};
    for (const std::span<const FamilyRule> rules :
         {m_document.builtInFamilies(), std::span(m_document.recipe().rules.families)}) {
        for (const FamilyRule &rule : rules)
            names.insert(rule.name);
    }
    QMenu *families = menu.addMenu(tr("Change Family"));
    for (const std::string &name : names) {
        QPixmap swatch(12, 12);
        swatch.fill(getCategoryColor(name));
        families->addAction(swatch, toQt(name).replace(u'&', QLatin1String("&&")), this, [this, name, exactly] {
            Recipe recipe = m_document.recipe();
            std::erase_if(recipe.rules.families,
                          [&](const FamilyRule &rule) { return rule == FamilyRule{rule.name, exactly}; });
            recipe.rules.families.insert(recipe.rules.families.begin(), {name, exactly});
            m_document.edit(std::move(recipe), tr("Change Family to %1").arg(toQt(name)));
        });
    }
    families->addSeparator();
    families->addAction(tr("New Rule…"), this, [this, function = getFunctionName(kernel)] {
        const FamilyRule rule{.function = Pattern('^' + Pattern::escape(function) + '$')};
        (new RuleDialog(m_document, m_state, RuleForm::of(rule), std::nullopt, this))->open();
    });
}

void RecipePane::addRangeAction(QMenu &menu, const std::string &range)
{
    menu.addAction(tr("Make Windows from This Range"), this, [this, range] {
        constexpr std::size_t maxNameLength = 32;
        const std::string words = Pattern(R"(^[^a-zA-Z]+|[^a-zA-Z]+$)").replaceAll(normalizeNumbers(range), "");
        const std::string stem = Pattern(R"(\W+)").replaceAll(words, "_").substr(0, maxNameLength);
        const std::string name = m_document.unusedSetName(stem.empty() ? "range" : stem);
        m_document.setWindows({.name = name, .marker = Pattern(makeRangePattern(range))},
                              tr("Make Windows from a Range"));
        m_state.filter.setWindowSet(name);
    });
}

} // namespace warptally
