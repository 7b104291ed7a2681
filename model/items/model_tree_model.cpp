#include "model/items/model_tree_model.h"

#include "model/base/demangle.h"
#include "model/base/text.h"
#include "model/items/colors.h"
#include "model/items/qt_text.h"
#include "model/reports/report.h"

#include <QFont>

#include <format>

namespace warptally {
namespace {

Ns getSortValue(const ModelTree::Node &node, int column)
{
    switch (column) {
    case ModelTreeModel::Forward:
        return node.timeByPhase[indexOf(Phase::Forward)];
    case ModelTreeModel::Backward:
        return node.timeByPhase[indexOf(Phase::Backward)];
    case ModelTreeModel::Count:
        return node.total.count;
    default:
        return node.total.ns;
    }
}

} // namespace

QString formatNodeTitle(const ModelTree::Node &node)
{
    const QString name = toQt(escapeControlCharacters(node.isKernel ? getFunctionName(node.name) : node.name));
    return node.isRepeated ? QStringLiteral("%1 × %2").arg(name, QString::number(node.getInstanceCount())) : name;
}

QString makeNodeTooltip(const ModelTree &tree, TreeNodeId node, std::int64_t divisor)
{
    const Total total = tree.nodes[node].total;
    std::string text =
        std::format("{} sum · {} · {}", formatShortTime(divideTime(total.ns, divisor)),
                    formatPercent(total.getShareOf(tree.nodes.front().total)), formatCount(total.count, "activity"));
    if (tree.nodes[node].isInferred)
        text += "\nInferred from repetition in the kernel sequence";
    return makePlainTooltip(toQt(text + '\n' + escapeControlCharacters(joinText(tree.getPath(node), " › "))));
}

void ModelTreeModel::setTree(std::shared_ptr<const ModelTree> tree, std::int64_t divisor)
{
    beginResetModel();
    m_tree = std::move(tree);
    m_divisor = divisor;
    sortChildren();
    endResetModel();
}

void ModelTreeModel::sortChildren()
{
    const auto &nodes = m_tree->nodes;
    const auto isLess = [&](TreeNodeId a, TreeNodeId b) {
        return m_sortColumn == Name ? isNaturallyLess(nodes[a].name, nodes[b].name)
                                    : getSortValue(nodes[a], m_sortColumn) < getSortValue(nodes[b], m_sortColumn);
    };
    m_children.clear();
    m_rows.assign(nodes.size(), -1);
    for (const ModelTree::Node &node : nodes) {
        std::vector<TreeNodeId> &children = m_children.emplace_back(node.children);
        std::ranges::stable_sort(children, [&](TreeNodeId a, TreeNodeId b) {
            return m_sortOrder == Qt::AscendingOrder ? isLess(a, b) : isLess(b, a);
        });
        for (int row = 0; const TreeNodeId child : children)
            m_rows[child] = row++;
    }
}

void ModelTreeModel::sort(int column, Qt::SortOrder order)
{
    Q_EMIT layoutAboutToBeChanged();
    m_sortColumn = column;
    m_sortOrder = order;
    sortChildren();
    for (const QModelIndex &index : persistentIndexList())
        changePersistentIndex(index, createIndex(m_rows[getNode(index)], index.column(), index.internalId()));
    Q_EMIT layoutChanged();
}

QModelIndex ModelTreeModel::getIndex(TreeNodeId node) const
{
    return indexOf(node) < m_rows.size() && m_rows[node] >= 0 ? createIndex(m_rows[node], 0, indexOf(node))
                                                              : QModelIndex();
}

QModelIndex ModelTreeModel::index(int row, int column, const QModelIndex &parent) const
{
    return hasIndex(row, column, parent) ? createIndex(row, column, indexOf(m_children[getNode(parent)][row]))
                                         : QModelIndex();
}

QModelIndex ModelTreeModel::parent(const QModelIndex &child) const
{
    return getIndex(m_tree->nodes[getNode(child)].parent);
}

int ModelTreeModel::rowCount(const QModelIndex &parent) const
{
    return parent.column() > 0 ? 0 : static_cast<int>(m_children[getNode(parent)].size());
}

int ModelTreeModel::columnCount(const QModelIndex &) const
{
    return ColumnCount;
}

QString ModelTreeModel::formatCell(const ModelTree::Node &node, int column) const
{
    if (column == Name)
        return node.isRepeated && node.isInferred ? tr("%1 (inferred)").arg(formatNodeTitle(node))
                                                  : formatNodeTitle(node);
    if (column == Share)
        return toQt(formatPercent(node.total.getShareOf(m_tree->nodes.front().total)));
    if (column == Count)
        return toQt(formatRounded(cell::Count{double(node.total.count) / double(m_divisor)}));
    const Ns time = getSortValue(node, column);
    return time == 0 && column != Sum ? QString() : toQt(formatShortTime(divideTime(time, m_divisor)));
}

QVariant ModelTreeModel::data(const QModelIndex &index, int role) const
{
    if (!index.isValid())
        return {};
    const ModelTree::Node &node = m_tree->nodes[getNode(index)];
    const bool isName = index.column() == Name;
    if (role == Qt::DisplayRole)
        return formatCell(node, index.column());
    if (role == Qt::ToolTipRole)
        return makeNodeTooltip(*m_tree, getNode(index), m_divisor);
    if (role == Qt::TextAlignmentRole)
        return headerData(index.column(), Qt::Horizontal, role);
    if (role == Qt::DecorationRole && isName && node.isKernel)
        return getCategoryColor(node.family);
    if (role == Qt::FontRole && isName && node.isInferred) {
        QFont font;
        font.setItalic(true);
        return font;
    }
    return {};
}

QVariant ModelTreeModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation == Qt::Horizontal && role == Qt::DisplayRole)
        return QStringList{tr("Name"), tr("Sum"), tr("Share"), tr("Forward"), tr("Backward"), tr("Count")}.value(
            section);
    if (role == Qt::TextAlignmentRole)
        return int(Qt::AlignVCenter | (section == Name ? Qt::AlignLeft : Qt::AlignRight));
    return {};
}

} // namespace warptally
