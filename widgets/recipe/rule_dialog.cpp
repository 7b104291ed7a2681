#include "widgets/recipe/rule_dialog.h"

#include "model/items/qt_text.h"

#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>

#include <format>

namespace warptally {

RuleDialog::RuleDialog(Document &document, ViewState &state, RuleForm form, std::optional<Rule> original,
                       QWidget *parent)
    : QDialog(parent), m_document(document), m_state(state), m_form(std::move(form)), m_original(std::move(original)),
      m_status(new QLabel)
{
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(m_form.title);
    setMinimumWidth(560);
    auto *layout = new QFormLayout(this);
    auto *help = new QLabel(m_form.help);
    help->setWordWrap(true);
    layout->addRow(help);
    for (RuleForm::Field &field : m_form.fields) {
        auto *edit = new QLineEdit;
        edit->setMaxLength(std::numeric_limits<int>::max());
        edit->setText(field.text);
        edit->setObjectName(field.key);
        edit->setPlaceholderText(field.hint);
        layout->addRow(field.label, edit);
        connect(edit, &QLineEdit::textChanged, this, [this, &field](const QString &text) {
            field.text = text;
            count();
        });
    }
    m_status->setObjectName(QStringLiteral("matches"));
    m_status->setTextFormat(Qt::PlainText);
    m_status->setWordWrap(true);
    m_status->setMinimumHeight(2 * fontMetrics().lineSpacing());
    layout->addRow(m_status);
    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    m_ok = buttons->button(QDialogButtonBox::Ok);
    layout->addRow(buttons);

    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(&m_job, &Job::failed, this, [this](const QString &message) { showStatus(message, false); });
    connect(&document, &Document::opened, this, &QDialog::reject);
    count();
}

void RuleDialog::editWindows(Document &document, ViewState &state, const std::string &name, QWidget *parent)
{
    const WindowSet *windows = document.analysis().findSet(name);
    const WindowSpec spec =
        windows ? windows->spec
                : makeTimeWindows(document.trace(), document.unusedSetName("window"),
                                  {state.selection.area() ? state.selection.area()->span : state.viewport.view()});
    (new RuleDialog(document, state, RuleForm::of(spec), windows ? std::optional<Rule>(spec) : std::nullopt, parent))
        ->open();
}

Rule RuleDialog::validateRule() const
{
    Rule rule = m_form.read();
    if (const auto *spec = std::get_if<WindowSpec>(&rule)) {
        const bool isRenamed = !m_original || std::get<WindowSpec>(*m_original).name != spec->name;
        // A proposed or default set gives way to the user's own.
        if (isRenamed && m_document.recipe().findWindows(spec->name))
            throw UsageError(std::format("there is already a window set '{}'", spec->name));
    }
    if (const auto *counter = std::get_if<CountAssertion>(&rule);
        counter && (!m_original || std::get<CountAssertion>(*m_original).name != counter->name))
        checkCounterName(counter->name, m_document.recipe().counters);
    return rule;
}

void RuleDialog::count()
{
    try {
        m_job.start([analysis = m_document.analysis(),
                     rule = validateRule()](const Progress &) { return describeMatches(analysis, rule); },
                    [this](const std::string &matches) { showStatus(tr("Matches: %1").arg(toQt(matches)), true); });
        m_ok->setEnabled(false);
    } catch (const UsageError &error) {
        m_job.cancel();
        showStatus(toQt(error.what()), false);
    }
}

void RuleDialog::showStatus(const QString &text, bool isValid)
{
    m_status->setText(text.left(1).toUpper() + text.mid(1));
    m_status->setForegroundRole(isValid ? QPalette::WindowText : QPalette::BrightText);
    m_ok->setEnabled(isValid);
}

void RuleDialog::accept()
{
    if (!m_ok->isEnabled())
        return;
    const Rule rule = validateRule();
    const QString description = (m_original ? tr("Edit %1") : tr("Add %1")).arg(m_form.title);
    if (const auto *spec = std::get_if<WindowSpec>(&rule)) {
        m_document.replaceWindows(m_original ? std::get<WindowSpec>(*m_original).name : spec->name, *spec, description);
        m_state.filter.setWindowSet(spec->name);
    } else {
        Recipe recipe = m_document.recipe();
        addListArgument(recipe, rule, [this]<typename Entry>(std::vector<Entry> &list, const Entry &entry) {
            const auto old = m_original ? std::ranges::find(list, std::get<Entry>(*m_original)) : list.end();
            if (old != list.end())
                *old = entry;
            else
                list.insert(std::is_same_v<Entry, FamilyRule> ? list.begin() : list.end(), entry);
        });
        m_document.edit(std::move(recipe), description);
    }
    QDialog::accept();
}

} // namespace warptally
