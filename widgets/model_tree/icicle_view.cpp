#include "widgets/model_tree/icicle_view.h"

#include "model/base/text.h"
#include "model/items/colors.h"
#include "model/items/model_tree_model.h"
#include "model/items/qt_text.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace warptally {

IcicleView::IcicleView(QWidget *parent) : QWidget(parent)
{
    setAttribute(Qt::WA_OpaquePaintEvent);
    setAccessibleName(tr("Icicle graph"));
    setMinimumSize(160, 60);
}

void IcicleView::setTree(std::shared_ptr<const ModelTree> tree, std::int64_t divisor, bool keepsZoom)
{
    m_tree = std::move(tree);
    m_divisor = divisor;
    if (!keepsZoom || m_tree->nodes[m_topNode].total.ns == 0)
        m_topNode = TreeNodeId::Root;
    layOut();
}

void IcicleView::setSelectedNode(TreeNodeId node)
{
    m_selectedNode = node;
    update();
}

QRect IcicleView::getNodeRect(TreeNodeId node) const
{
    const auto box = std::ranges::find(m_boxes, node, &Box::node);
    return box == m_boxes.end() ? QRect() : box->rect;
}

std::optional<TreeNodeId> IcicleView::findNode(QPoint point) const
{
    const auto box = std::ranges::find_if(m_boxes, [&](const Box &one) { return one.rect.contains(point); });
    return box == m_boxes.end() ? std::nullopt : std::optional(box->node);
}

void IcicleView::layOut()
{
    constexpr double minWidth = 2;
    struct Placement {
        TreeNodeId node;
        double left;
        int depth;
    };
    const auto &nodes = m_tree->nodes;
    const double scale = width() / double(std::max<Ns>(nodes[m_topNode].total.ns, 1));
    const auto getWidth = [&](TreeNodeId node) { return scale * double(nodes[node].total.ns); };
    const int minRowHeight = fontMetrics().height() + 1;
    std::vector<Placement> placements{{m_topNode, 0, 0}};
    for (std::size_t index = 0; index < placements.size(); ++index) {
        auto [node, left, depth] = placements[index];
        for (const TreeNodeId child : nodes[node].children) {
            if (getWidth(child) < minWidth || (depth + 1) * minRowHeight >= height())
                break;
            placements.push_back({child, left, depth + 1});
            left += getWidth(child);
        }
    }
    const int rowHeight = std::clamp(height() / (placements.back().depth + 1), minRowHeight, 5 * minRowHeight / 2);
    m_boxes.clear();
    for (const auto &[node, left, depth] : placements)
        m_boxes.push_back(
            {node, QRect(qRound(left), depth * rowHeight, qRound(left + getWidth(node)) - qRound(left), rowHeight)});
    update();
}

void IcicleView::paintEvent(QPaintEvent *)
{
    constexpr int minLabelWidth = 24;
    QPainter painter(this);
    const QColor background = palette().color(QPalette::Base);
    painter.fillRect(rect(), background);
    for (const auto &[id, bounds] : m_boxes) {
        const ModelTree::Node &node = m_tree->nodes[id];
        const QRect box = bounds.adjusted(0, 0, -1, -1);
        // Only a kernel is all of one family, so the others are paler.
        const QRgb familyColor = getCategoryColor(id == TreeNodeId::Root ? "other" : node.family).rgb();
        const QColor fill = node.isKernel ? familyColor : mix(familyColor, background.rgb(), 110);
        painter.fillRect(box, fill);
        if (box.width() < minLabelWidth)
            continue;
        QFont labelFont = font();
        labelFont.setItalic(node.isInferred);
        painter.setFont(labelFont);
        painter.setPen(getTextColorOn(fill));
        const QString title = id == TreeNodeId::Root ? tr("All") : formatNodeTitle(node);
        const QString withShare =
            title + QStringLiteral(" · ") + toQt(formatPercent(node.total.getShareOf(m_tree->nodes.front().total)));
        const QRect textBox = box.adjusted(3, 0, -2, 0);
        painter.drawText(textBox, Qt::AlignVCenter,
                         painter.fontMetrics().horizontalAdvance(withShare) <= textBox.width()
                             ? withShare
                             : painter.fontMetrics().elidedText(title, Qt::ElideRight, textBox.width()));
    }
    if (const QRect selected = getNodeRect(m_selectedNode); m_selectedNode != TreeNodeId::Root && !selected.isEmpty()) {
        painter.setPen(QPen(palette().color(QPalette::Text), 2, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
        painter.drawRect(selected.adjusted(1, 1, -2, -2));
    }
}

bool IcicleView::event(QEvent *event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto *help = static_cast<QHelpEvent *>(event);
    const auto node = findNode(help->pos());
    QToolTip::showText(help->globalPos(), node ? makeNodeTooltip(*m_tree, *node, m_divisor) : QString(), this);
    return true;
}

void IcicleView::resizeEvent(QResizeEvent *)
{
    layOut();
}

void IcicleView::mousePressEvent(QMouseEvent *event)
{
    Q_EMIT nodeClicked(findNode(event->pos()).value_or(TreeNodeId::Root));
}

void IcicleView::mouseDoubleClickEvent(QMouseEvent *event)
{
    const TreeNodeId node = findNode(event->pos()).value_or(TreeNodeId::Root);
    m_topNode = node == m_topNode ? m_tree->nodes[node].parent : node;
    layOut();
}

void IcicleView::contextMenuEvent(QContextMenuEvent *event)
{
    Q_EMIT menuRequested(findNode(event->pos()).value_or(TreeNodeId::Root), event->globalPos());
}

} // namespace warptally
