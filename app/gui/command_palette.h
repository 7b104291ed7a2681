#pragma once

#include <QDialog>

class QLineEdit;
class QMenuBar;
class QTreeWidget;

namespace warptally::gui {

/// Every command of the menus, with its keys, found by typing any of its words. It deletes itself.
class CommandPalette : public QDialog
{
    Q_OBJECT

public:
    CommandPalette(const QMenuBar &menus, QWidget *parent);

protected:
    void keyPressEvent(QKeyEvent *event) override;

private:
    void collect(const QList<QAction *> &actions, const QString &path);
    void filter();
    void runCurrent();

    QLineEdit *m_text;
    QTreeWidget *m_list;
    QList<QAction *> m_actions;
};

} // namespace warptally::gui
