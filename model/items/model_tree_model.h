#pragma once

#include "model/analysis/model_tree.h"

#include <QAbstractItemModel>

namespace warptally {

/// A `ModelTree` without its root, as a sortable tree table.
class ModelTreeModel : public QAbstractItemModel
{
    Q_OBJECT

public:
    enum Column { Name, Sum, Share, Forward, Backward, Count, ColumnCount };

    using QAbstractItemModel::QAbstractItemModel;

    /// Times and counts are divided by `divisor`. The order of the last `sort` is kept.
    void setTree(std::shared_ptr<const ModelTree> tree, std::int64_t divisor);

    [[nodiscard]] static TreeNodeId getNode(const QModelIndex &index)
    {
        return static_cast<TreeNodeId>(index.internalId());
    }
    /// Invalid for the root, and for a node without selected activities.
    [[nodiscard]] QModelIndex getIndex(TreeNodeId node) const;

    [[nodiscard]] QModelIndex index(int row, int column, const QModelIndex &parent = {}) const override;
    [[nodiscard]] QModelIndex parent(const QModelIndex &child) const override;
    [[nodiscard]] int rowCount(const QModelIndex &parent = {}) const override;
    [[nodiscard]] int columnCount(const QModelIndex &parent = {}) const override;
    [[nodiscard]] QVariant data(const QModelIndex &index, int role = Qt::DisplayRole) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation,
                                      int role = Qt::DisplayRole) const override;
    void sort(int column, Qt::SortOrder order) override;

private:
    void sortChildren();
    [[nodiscard]] QString formatCell(const ModelTree::Node &node, int column) const;

    std::shared_ptr<const ModelTree> m_tree = std::make_shared<const ModelTree>();
    std::int64_t m_divisor = 1;
    IdVector<TreeNodeId, std::vector<TreeNodeId>> m_children{std::vector<TreeNodeId>()};
    /// Each node's row in its parent; -1 if it is not shown.
    IdVector<TreeNodeId, int> m_rows{-1};
    int m_sortColumn = Sum;
    Qt::SortOrder m_sortOrder = Qt::DescendingOrder;
};

/// "Block × 36"; a kernel without its template arguments.
QString formatNodeTitle(const ModelTree::Node &node);
/// Its path, its figures, and whether it was inferred.
QString makeNodeTooltip(const ModelTree &tree, TreeNodeId node, std::int64_t divisor);

} // namespace warptally
