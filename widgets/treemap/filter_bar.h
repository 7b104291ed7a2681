#pragma once

#include "model/items/view_state.h"

#include <QWidget>

class QComboBox;
class QMenu;
class QToolButton;

namespace warptally {

/// Chooses what the treemap and tables show: window set, dimensions, ranks, kinds, and totals or means.
class FilterBar : public QWidget
{
    Q_OBJECT

public:
    /// A view with a hierarchy of its own has no use for the choice of dimensions.
    enum class Grouping { ByDimensions, Fixed };

    FilterBar(Document &document, ViewState &state, Grouping grouping, QWidget *parent = nullptr);

private:
    QToolButton *addMenuButton(const QString &name, const QString &tip, void (FilterBar::*fill)(QMenu &));
    void fillDimensions(QMenu &menu);
    void fillRanks(QMenu &menu);
    void fillKinds(QMenu &menu);
    void fillTiles(QMenu &menu);
    [[nodiscard]] QString formatTileTitle(const TilePath &path) const;
    void showSelection();

    Document &m_document;
    ViewState &m_state;
    QComboBox *m_sets;
    QToolButton *m_dimensions;
    QToolButton *m_ranks;
    QToolButton *m_kinds;
    QToolButton *m_tiles = nullptr;
    QComboBox *m_values;
};

} // namespace warptally
