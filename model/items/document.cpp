#include "model/items/document.h"

#include "model/items/qt_text.h"

namespace warptally {

class Document::Edit : public QUndoCommand
{
public:
    Edit(Document &document, Recipe recipe, const QString &description)
        : QUndoCommand(description), m_document(document), m_other(std::move(recipe))
    {
    }

    void undo() override { redo(); }

    void redo() override
    {
        std::swap(m_document.m_recipe, m_other);
        m_document.preview(m_document.m_recipe);
    }

private:
    Document &m_document;
    Recipe m_other;
};

Document::Document(std::span<const FamilyRule> builtInFamilies, QObject *parent)
    : QObject(parent), m_builtInFamilies(builtInFamilies)
{
    connect(&m_job, &Job::failed, this, &Document::editFailed);
}

void Document::open(Analysis analysis, std::shared_ptr<const TimelineIndex> index)
{
    m_job.cancel();
    m_analysis = std::move(analysis);
    m_index = std::move(index);
    m_recipe = m_analysis.recipe;
    m_undoStack.clear();
    Q_EMIT opened();
    Q_EMIT analysisChanged();
}

std::function<Analysis(const Progress &)> Document::analyser(const Recipe &recipe) const
{
    return [recipe, previous = m_analysis, families = m_builtInFamilies](const Progress &progress) {
        return analyse(previous.trace, recipe, families, progress, &previous);
    };
}

void Document::edit(Recipe recipe, const QString &description)
{
    recipe.rebase(trace().origin());
    if (recipe == m_recipe)
        preview(m_recipe);
    else
        m_undoStack.push(new Edit(*this, std::move(recipe), description));
}

void Document::preview(const Recipe &recipe)
{
    using Outcome = std::variant<Analysis, QString>;
    m_job.start(
        [analyse = analyser(recipe)](const Progress &progress) -> Outcome {
            try {
                return analyse(progress);
            } catch (const UsageError &error) {
                return toQt(error.what());
            }
        },
        [this, recipe](Outcome outcome) {
            if (const QString *message = std::get_if<QString>(&outcome))
                return reject(recipe, *message);
            m_analysis = std::get<Analysis>(std::move(outcome));
            Q_EMIT analysisChanged();
        });
}

void Document::reject(const Recipe &recipe, const QString &message)
{
    if (recipe != m_recipe || !m_undoStack.canUndo())
        return;
    // Undoing an obsolete command drops it without running it, so it is run here.
    auto *last = const_cast<QUndoCommand *>(m_undoStack.command(m_undoStack.index() - 1));
    last->undo();
    last->setObsolete(true);
    m_undoStack.undo();
    Q_EMIT editFailed(message);
}

void Document::setWindows(WindowSpec spec, const QString &description)
{
    const std::string name = spec.name;
    replaceWindows(name, std::move(spec), description);
}

void Document::replaceWindows(const std::string &name, WindowSpec spec, const QString &description)
{
    Recipe recipe = m_recipe;
    if (spec.name != name) {
        recipe.proposeSteady = recipe.proposeSteady && name != steadySet;
        for (NamedPivot &pivot : recipe.pivots)
            pivot.in = pivot.in == name && name != measuredSet ? spec.name : pivot.in;
        if (const auto old = std::ranges::find(recipe.windows, name, &WindowSpec::name); old != recipe.windows.end())
            old->name = spec.name;
    }
    recipe.setWindows(std::move(spec));
    edit(std::move(recipe), description);
}

void Document::removeWindows(const std::string &name)
{
    Recipe recipe = m_recipe;
    std::erase_if(recipe.windows, [&](const WindowSpec &spec) { return spec.name == name; });
    recipe.proposeSteady = recipe.proposeSteady && name != steadySet;
    edit(std::move(recipe), tr("Delete %1").arg(toQt(name)));
}

std::string Document::unusedSetName(const std::string &stem) const
{
    std::string name = stem;
    for (int number = 2; m_recipe.findWindows(name) || m_analysis.findSet(name); ++number)
        name = stem + std::to_string(number);
    return name;
}

} // namespace warptally
