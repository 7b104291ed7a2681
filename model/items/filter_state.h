#pragma once

#include "model/items/document.h"
#include "model/table/activity_filter.h"

namespace warptally {

/// Which activities the views show, and how the treemap groups them.
class FilterState : public QObject
{
    Q_OBJECT

public:
    explicit FilterState(Document &document);

    [[nodiscard]] const ActivityFilter &activityFilter() const { return m_activityFilter; }
    [[nodiscard]] const WindowSet &windowSet() const { return m_document.analysis().set(m_activityFilter.windowSet); }
    [[nodiscard]] const std::vector<std::string> &dimensions() const { return m_dimensions; }
    [[nodiscard]] const TilePath &drillDownPath() const { return m_drillDownPath; }

    /// Keeps the activity mask, which only `setActivityMask` changes.
    void setActivityFilter(ActivityFilter activityFilter);
    void setActivityMask(std::shared_ptr<const ActivityFlags> mask);
    /// If an edit is still creating the set, it is chosen once it is there.
    void setWindowSet(const std::string &name);
    void setDimensions(std::vector<std::string> dimensions);
    /// Stops one level above the last dimension, where there is still something to show.
    void setDrillDownPath(TilePath drillDownPath);

    /// For another trace.
    void reset();
    /// Drops whatever the document's analysis no longer has.
    void followAnalysis();

Q_SIGNALS:
    /// Anything here, or the analysis under it.
    void breakdownChanged();
    /// Both come just before `breakdownChanged`. The first is for the window set, or the analysis under it.
    void windowsChanged();
    void dimensionsChanged();

private:
    Document &m_document;
    ActivityFilter m_activityFilter;
    std::string m_awaitedSet;
    std::vector<std::string> m_dimensions;
    /// Of the analysis that was last followed.
    std::vector<std::string> m_setNames;
    TilePath m_drillDownPath;
};

/// Whether the analysis has each dimension and label of `path`.
bool isValidPath(const Analysis &analysis, const TilePath &path);

} // namespace warptally
