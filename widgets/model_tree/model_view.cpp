#include "widgets/model_tree/model_view.h"

#include "model/analysis/breakdown.h"
#include "model/base/text.h"
#include "model/items/qt_text.h"
#include "widgets/model_tree/icicle_view.h"
#include "widgets/model_tree/layer_chart.h"
#include "widgets/treemap/filter_bar.h"
#include "widgets/treemap/tile_menu.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QHeaderView>
#include <QMenu>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QSplitter>
#include <QTreeView>

namespace warptally {
namespace {

/// The deepest node above the kernels that holds most of the tile's time.
TreeNodeId findNodeOfTile(const ModelTree &tree, const Analysis &analysis, const ResolvedFilter &tile)
{
    IdVector<TreeNodeId, Ns> times(tree.nodes.size());
    for (const RankId id : tree.leaves.ids()) {
        for (const Row row : selectActivities(tile.activityTable, tile.windows, id, tile.where))
            times[tree.leaves[id][row]] += analysis.trace->ranks[id].activities.duration[row];
    }
    for (auto index = tree.nodes.size() - 1; index > 0; --index)
        times[tree.nodes[static_cast<TreeNodeId>(index)].parent] += times[static_cast<TreeNodeId>(index)];
    TreeNodeId deepest = TreeNodeId::Root;
    for (const TreeNodeId id : tree.nodes.ids())
        deepest = 2 * times[id] > times.front() && !tree.nodes[id].isKernel ? id : deepest;
    return deepest;
}

} // namespace

ModelView::ModelView(Document &document, ViewState &state, QWidget *parent)
    : QWidget(parent), m_document(document), m_state(state), m_table(new QTreeView), m_icicle(new IcicleView),
      m_layerChart(new LayerChart), m_hierarchy(new QComboBox), m_unfoldLayers(new QCheckBox(tr("each layer")))
{
    m_table->setObjectName(QStringLiteral("modelTree"));
    m_table->setModel(&m_model);
    m_table->setUniformRowHeights(true);
    m_table->setAlternatingRowColors(true);
    m_table->setFrameShape(QFrame::NoFrame);
    m_table->setIndentation(12);
    m_table->setIconSize({10, 10});
    m_table->setContextMenuPolicy(Qt::CustomContextMenu);
    m_table->sortByColumn(ModelTreeModel::Sum, Qt::DescendingOrder);
    m_table->setSortingEnabled(true);
    m_table->header()->setStretchLastSection(false);
    m_table->header()->setDefaultSectionSize(fontMetrics().horizontalAdvance(tr("Backward")) + 12);
    m_table->header()->resizeSection(ModelTreeModel::Share,
                                     fontMetrics().horizontalAdvance(QStringLiteral("100.0%")) + 12);
    m_table->header()->setSectionResizeMode(ModelTreeModel::Name, QHeaderView::Stretch);
    m_hierarchy->setObjectName(QStringLiteral("hierarchy"));
    m_hierarchy->addItems({tr("by module"), tr("by Python stack")});
    m_unfoldLayers->setObjectName(QStringLiteral("unfoldLayers"));
    m_unfoldLayers->setToolTip(tr("List each instance of a repeated layer"));

    auto *controls = new QHBoxLayout;
    controls->setContentsMargins(4, 3, 4, 0);
    controls->addWidget(new FilterBar(document, state, FilterBar::Grouping::Fixed));
    controls->addWidget(m_hierarchy);
    controls->addWidget(m_unfoldLayers);
    controls->addStretch();
    auto *charts = new QWidget;
    auto *chartLayout = new QVBoxLayout(charts);
    chartLayout->setContentsMargins(0, 0, 0, 0);
    chartLayout->setSpacing(2);
    chartLayout->addWidget(m_icicle, 1);
    chartLayout->addWidget(m_layerChart);
    auto *splitter = new QSplitter;
    splitter->addWidget(m_table);
    splitter->addWidget(charts);
    splitter->setSizes({6000, 4000});
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(4);
    layout->addLayout(controls);
    layout->addWidget(splitter, 1);

    connect(m_table->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this](const QItemSelection &selected) {
                if (!m_isMarking && !selected.isEmpty())
                    selectNode(ModelTreeModel::getNode(selected.first().topLeft()));
            });
    connect(m_table, &QTreeView::expanded, this,
            [this](const QModelIndex &index) { m_expandedNodes.insert(ModelTreeModel::getNode(index)); });
    connect(m_table, &QTreeView::collapsed, this,
            [this](const QModelIndex &index) { m_expandedNodes.erase(ModelTreeModel::getNode(index)); });
    connect(m_table, &QWidget::customContextMenuRequested, this, [this](QPoint point) {
        showMenu(ModelTreeModel::getNode(m_table->indexAt(point)), m_table->viewport()->mapToGlobal(point));
    });
    connect(m_icicle, &IcicleView::nodeClicked, this, &ModelView::selectNode);
    connect(m_icicle, &IcicleView::menuRequested, this, &ModelView::showMenu);
    connect(m_layerChart, &LayerChart::layerClicked, this, [this](std::int64_t layer) {
        TilePath path = makeTilePath(m_chartNode);
        path.push_back({m_shown.activityTable->dimensions[Dimension::Layer], std::to_string(layer)});
        m_state.selection.setTile(std::move(path));
    });
    connect(m_hierarchy, &QComboBox::currentIndexChanged, this, &ModelView::refresh);
    connect(m_unfoldLayers, &QCheckBox::toggled, this, &ModelView::refresh);
    connect(&document, &Document::opened, this, [this] {
        m_treeJob.cancel();
        m_tileJob.cancel();
        showResult({});
        const bool hasStacks = std::ranges::any_of(m_document.trace().ranks, [](const Rank &rank) {
            return std::ranges::contains(rank.tracks, SliceKind::Python, &Track::kind);
        });
        const QSignalBlocker blocker(m_hierarchy);
        m_hierarchy->setCurrentIndex(hasStacks ? m_hierarchy->currentIndex() : 0);
        m_hierarchy->setVisible(hasStacks);
    });
    connect(&state.filter, &FilterState::breakdownChanged, this, &ModelView::refresh);
    connect(&state.selection, &Selection::tileChanged, this, &ModelView::followSelectedTile);
}

void ModelView::showEvent(QShowEvent *)
{
    refresh();
}

void ModelView::refresh()
{
    if (!isVisible() || !m_document.isOpen())
        return;
    const ModelTree::Options options{static_cast<Hierarchy>(m_hierarchy->currentIndex()), m_unfoldLayers->isChecked()};
    m_unfoldLayers->setEnabled(options.hierarchy == Hierarchy::Model);
    m_treeJob.start(
        [analysis = m_document.analysis(), activityFilter = m_state.filter.activityFilter(),
         options](const Progress &progress) {
            const ResolvedFilter resolved(analysis, activityFilter, {});
            return Result{std::make_shared<const ModelTree>(buildModelTree(resolved.activityTable, resolved.windows,
                                                                           resolved.where, options, progress)),
                          resolved.divisor, analysis.activityTable, options};
        },
        [this](Result result) {
            showResult(std::move(result));
            followSelectedTile();
        });
}

void ModelView::showResult(Result result)
{
    const bool keepsIds = result.activityTable == m_shown.activityTable && result.options == m_shown.options;
    const int scrollPosition = keepsIds ? m_table->verticalScrollBar()->value() : 0;
    m_tileJob.cancel();
    m_shown = std::move(result);
    m_model.setTree(m_shown.tree, m_shown.divisor);
    m_icicle->setTree(m_shown.tree, m_shown.divisor, keepsIds);
    const auto &phaseTimes = m_shown.tree->nodes.front().timeByPhase;
    const bool isTraining = phaseTimes[indexOf(Phase::Backward)] > 0;
    m_table->setColumnHidden(ModelTreeModel::Forward, !isTraining);
    m_table->setColumnHidden(ModelTreeModel::Backward, !isTraining);
    // The names need the room more, and the tooltip has the count.
    m_table->setColumnHidden(ModelTreeModel::Count, isTraining);
    if (!keepsIds)
        expandLargestNodes();
    for (const TreeNodeId node : std::set(m_expandedNodes))
        m_table->expand(m_model.getIndex(node));
    markNode(keepsIds ? m_selectedNode : TreeNodeId::Root);
    m_table->doItemsLayout();
    m_table->verticalScrollBar()->setValue(scrollPosition);
}

/// Opens the model down to the parts of its layers.
void ModelView::expandLargestNodes()
{
    constexpr double minShare = 0.15;
    const auto &nodes = m_shown.tree->nodes;
    const auto isOperator = [&](TreeNodeId id) {
        return nodes[id].isKernel || (!nodes[id].isInferred && nodes[nodes[id].children.front()].isKernel);
    };
    m_expandedNodes.clear();
    for (const TreeNodeId id : nodes.ids()) {
        if (nodes[id].total.getShareOf(nodes.front().total) >= minShare &&
            !std::ranges::all_of(nodes[id].children, isOperator))
            m_expandedNodes.insert(id);
    }
}

void ModelView::markNode(TreeNodeId node)
{
    const QScopedValueRollback marking(m_isMarking, true);
    m_selectedNode = node;
    const QModelIndex index = m_model.getIndex(node);
    if (!m_table->selectionModel()->isSelected(index))
        m_table->selectionModel()->setCurrentIndex(index,
                                                   QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    m_table->scrollTo(index);
    m_icicle->setSelectedNode(node);
    showLayerChart();
}

TilePath ModelView::makeTilePath(TreeNodeId node) const
{
    if (node == TreeNodeId::Root)
        return {};
    return {{"model", joinText(m_shown.tree->getPath(node), " › "),
             std::make_shared<const ActivityFlags>(m_shown.tree->flagActivities(node))}};
}

void ModelView::selectNode(TreeNodeId node)
{
    markNode(node);
    m_state.selection.setTile(makeTilePath(node));
}

void ModelView::followSelectedTile()
{
    const TilePath &tile = m_state.selection.tile();
    m_tileJob.cancel();
    if (tile.empty())
        return markNode(TreeNodeId::Root);
    if (!isVisible() || m_shown.activityTable != m_document.analysis().activityTable ||
        (tile.front().activities && m_selectedNode != TreeNodeId::Root))
        return;
    m_tileJob.start(
        [tree = m_shown.tree, analysis = m_document.analysis(), activityFilter = m_state.filter.activityFilter(),
         tile](const Progress &) {
            return findNodeOfTile(*tree, analysis, ResolvedFilter(analysis, activityFilter, tile));
        },
        [this](TreeNodeId node) { markNode(node); });
}

/// Of the selected node if that lies in a layer, else of the largest stack.
void ModelView::showLayerChart()
{
    const auto &nodes = m_shown.tree->nodes;
    m_chartNode = m_selectedNode;
    while (m_chartNode != TreeNodeId::Root && nodes[m_chartNode].timeByLayer.size() < 2)
        m_chartNode = nodes[m_chartNode].parent;
    if (m_chartNode == TreeNodeId::Root) {
        const auto getStackTime = [](const ModelTree::Node &node) { return node.isRepeated ? node.total.ns : 0; };
        m_chartNode = static_cast<TreeNodeId>(std::ranges::max_element(nodes, {}, getStackTime) - nodes.begin());
    }
    const ModelTree::Node &node = nodes[m_chartNode];
    m_layerChart->setVisible(node.timeByLayer.size() > 1);
    m_layerChart->setTimes(node.isRepeated ? tr("Time") : formatNodeTitle(node), node.timeByLayer, m_shown.divisor);
}

void ModelView::showMenu(TreeNodeId node, QPoint globalPosition)
{
    auto *menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    if (const TilePath path = makeTilePath(node); !path.empty())
        addTileActions(*menu, m_state, path, toQt(path.front().label));
    addShowAllAction(*menu, m_state);
    if (menu->isEmpty())
        menu->deleteLater();
    else
        menu->popup(globalPosition);
}

} // namespace warptally
