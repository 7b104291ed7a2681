#pragma once

#include "model/analysis/model_tree.h"

#include <QWidget>

namespace warptally {

/// A tree as rows of boxes, each as wide as its time and below its parent. A double click zooms to a node.
class IcicleView : public QWidget
{
    Q_OBJECT

public:
    explicit IcicleView(QWidget *parent = nullptr);

    /// `keepsZoom` says that the nodes have the ids that they had in the previous tree.
    void setTree(std::shared_ptr<const ModelTree> tree, std::int64_t divisor, bool keepsZoom);
    /// The root stands for none.
    void setSelectedNode(TreeNodeId node);
    /// Empty for a node that is not drawn.
    [[nodiscard]] QRect getNodeRect(TreeNodeId node) const;

Q_SIGNALS:
    void nodeClicked(warptally::TreeNodeId node);
    void menuRequested(warptally::TreeNodeId node, QPoint globalPosition);

protected:
    bool event(QEvent *event) override;
    void paintEvent(QPaintEvent *event) override;
    void resizeEvent(QResizeEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseDoubleClickEvent(QMouseEvent *event) override;
    void contextMenuEvent(QContextMenuEvent *event) override;

private:
    struct Box {
        TreeNodeId node{};
        QRect rect;
    };

    void layOut();
    [[nodiscard]] std::optional<TreeNodeId> findNode(QPoint point) const;

    std::shared_ptr<const ModelTree> m_tree = std::make_shared<const ModelTree>();
    std::int64_t m_divisor = 1;
    TreeNodeId m_topNode = TreeNodeId::Root;
    TreeNodeId m_selectedNode = TreeNodeId::Root;
    std::vector<Box> m_boxes;
};

} // namespace warptally
