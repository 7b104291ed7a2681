#pragma once

#include "model/analysis/analysis.h"
#include "model/items/job.h"
#include "model/timeline/timeline_index.h"

#include <QUndoStack>

namespace warptally {

/// The open trace and its recipe. Edits are computed off the GUI thread, never reload, and can be undone.
class Document : public QObject
{
    Q_OBJECT

public:
    explicit Document(std::span<const FamilyRule> builtInFamilies, QObject *parent = nullptr);

    void open(Analysis analysis, std::shared_ptr<const TimelineIndex> index);

    [[nodiscard]] bool isOpen() const { return m_index != nullptr; }
    /// What the views show. It lags an edit by the time that the edit takes.
    [[nodiscard]] const Analysis &analysis() const { return m_analysis; }
    [[nodiscard]] const Trace &trace() const { return *m_analysis.trace; }
    [[nodiscard]] const std::shared_ptr<const TimelineIndex> &index() const { return m_index; }
    /// The recipe with every edit so far; the base for the next.
    [[nodiscard]] const Recipe &recipe() const { return m_recipe; }
    /// The analysis of `recipe()`, as a function that any thread may call.
    [[nodiscard]] std::function<Analysis(const Progress &)> makeAnalysisTask() const { return analyser(m_recipe); }
    [[nodiscard]] bool isIdle() const { return !m_job.isBusy(); }
    [[nodiscard]] std::span<const FamilyRule> builtInFamilies() const { return m_builtInFamilies; }
    [[nodiscard]] QUndoStack &undoStack() { return m_undoStack; }

    /// A recipe that does not fit the trace is refused with `editFailed`, and leaves no step to undo.
    void edit(Recipe recipe, const QString &description);
    /// Shows a recipe without making it an edit, as during a drag.
    void preview(const Recipe &recipe);

    void setWindows(WindowSpec spec, const QString &description);
    /// Replaces a set with one that may have another name.
    void replaceWindows(const std::string &name, WindowSpec spec, const QString &description);
    /// Removing `measured` makes it the whole capture again.
    void removeWindows(const std::string &name);
    /// `stem`, numbered if a set has that name.
    [[nodiscard]] std::string unusedSetName(const std::string &stem) const;

Q_SIGNALS:
    /// Another trace. `analysisChanged` follows.
    void opened();
    void analysisChanged();
    void editFailed(const QString &message);

private:
    class Edit;

    [[nodiscard]] std::function<Analysis(const Progress &)> analyser(const Recipe &recipe) const;
    void reject(const Recipe &recipe, const QString &message);

    std::span<const FamilyRule> m_builtInFamilies;
    Analysis m_analysis;
    std::shared_ptr<const TimelineIndex> m_index;
    Recipe m_recipe;
    QUndoStack m_undoStack;
    Job m_job{Job::Stale::Finish};
};

} // namespace warptally
