#pragma once

#include <QTextEdit>

namespace warptally {

/// A pane's title: plain text of any length that wraps anywhere and can be copied. Past a few lines it scrolls.
class Heading : public QTextEdit
{
public:
    explicit Heading(const QString &name, QWidget *parent = nullptr);

    void setHeading(const QString &title, const QString &subtitle);

protected:
    void resizeEvent(QResizeEvent *event) override;

private:
    void fitHeight();
};

} // namespace warptally
