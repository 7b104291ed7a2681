#pragma once

#include "model/items/job.h"
#include "model/items/model_tree_model.h"
#include "model/items/view_state.h"

#include <QWidget>

#include <set>

class QCheckBox;
class QComboBox;
class QTreeView;

namespace warptally {

class IcicleView;
class LayerChart;

/// The filtered activities by the model's hierarchy: a tree table, an icicle graph, and time by layer. The selected
/// node is the selected tile.
class ModelView : public QWidget
{
    Q_OBJECT

public:
    ModelView(Document &document, ViewState &state, QWidget *parent = nullptr);

protected:
    void showEvent(QShowEvent *event) override;

private:
    struct Result {
        std::shared_ptr<const ModelTree> tree = std::make_shared<const ModelTree>();
        std::int64_t divisor = 1;
        /// While both stay the same, so do the nodes' ids.
        std::shared_ptr<const ActivityTable> activityTable;
        ModelTree::Options options;
    };

    void refresh();
    void showResult(Result result);
    void expandLargestNodes();
    /// Shows the node as selected, without changing the tile.
    void markNode(TreeNodeId node);
    void selectNode(TreeNodeId node);
    void followSelectedTile();
    void showLayerChart();
    void showMenu(TreeNodeId node, QPoint globalPosition);
    [[nodiscard]] TilePath makeTilePath(TreeNodeId node) const;

    Document &m_document;
    ViewState &m_state;
    ModelTreeModel m_model;
    QTreeView *m_table;
    IcicleView *m_icicle;
    LayerChart *m_layerChart;
    QComboBox *m_hierarchy;
    QCheckBox *m_unfoldLayers;
    Job m_treeJob{Job::Stale::Finish};
    Job m_tileJob;
    Result m_shown;
    std::set<TreeNodeId> m_expandedNodes;
    TreeNodeId m_selectedNode = TreeNodeId::Root;
    TreeNodeId m_chartNode = TreeNodeId::Root;
    bool m_isMarking = false;
};

} // namespace warptally
