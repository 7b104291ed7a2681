#include "app/gui/command_palette.h"

#include <QApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QMenuBar>
#include <QTreeWidget>
#include <QVBoxLayout>

namespace warptally::gui {

CommandPalette::CommandPalette(const QMenuBar &menus, QWidget *parent)
    : QDialog(parent), m_text(new QLineEdit), m_list(new QTreeWidget)
{
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(tr("Commands and Keys"));
    resize(560, 460);
    m_text->setPlaceholderText(tr("Type a command"));
    m_list->setColumnCount(2);
    m_list->setHeaderHidden(true);
    m_list->setRootIsDecorated(false);
    m_list->setFocusPolicy(Qt::NoFocus);
    m_list->header()->setStretchLastSection(false);
    m_list->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    m_list->header()->setSectionResizeMode(1, QHeaderView::ResizeToContents);
    auto *layout = new QVBoxLayout(this);
    layout->addWidget(m_text);
    layout->addWidget(m_list);
    collect(menus.actions(), {});
    filter();
    connect(m_text, &QLineEdit::textChanged, this, &CommandPalette::filter);
    connect(m_list, &QTreeWidget::itemClicked, this, &CommandPalette::runCurrent);
}

void CommandPalette::collect(const QList<QAction *> &actions, const QString &path)
{
    for (QAction *action : actions) {
        if (action->isSeparator() || !action->isEnabled())
            continue;
        if (const QMenu *menu = QMenu::menuInAction(action)) {
            collect(menu->actions(), path + action->iconText() + QStringLiteral(" › "));
        } else {
            m_actions.append(action);
            m_list->addTopLevelItem(new QTreeWidgetItem(
                {path + action->iconText(), action->shortcut().toString(QKeySequence::NativeText)}));
        }
    }
}

void CommandPalette::filter()
{
    const QStringList words = m_text->text().split(u' ', Qt::SkipEmptyParts);
    m_list->setCurrentItem(nullptr);
    for (int row = 0; row < m_list->topLevelItemCount(); ++row) {
        QTreeWidgetItem *item = m_list->topLevelItem(row);
        item->setHidden(!std::ranges::all_of(
            words, [&](const QString &word) { return item->text(0).contains(word, Qt::CaseInsensitive); }));
        if (!item->isHidden() && !m_list->currentItem())
            m_list->setCurrentItem(item);
    }
}

void CommandPalette::runCurrent()
{
    if (QTreeWidgetItem *item = m_list->currentItem()) {
        // Queued, so that a dialog which the command opens is not a child of this one's closing.
        QMetaObject::invokeMethod(m_actions[m_list->indexOfTopLevelItem(item)], &QAction::trigger,
                                  Qt::QueuedConnection);
        accept();
    }
}

void CommandPalette::keyPressEvent(QKeyEvent *event)
{
    QTreeWidgetItem *current = m_list->currentItem();
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
        runCurrent();
    } else if (current && (event->key() == Qt::Key_Up || event->key() == Qt::Key_Down)) {
        if (QTreeWidgetItem *next =
                event->key() == Qt::Key_Up ? m_list->itemAbove(current) : m_list->itemBelow(current))
            m_list->setCurrentItem(next);
    } else {
        QDialog::keyPressEvent(event);
    }
}

} // namespace warptally::gui
