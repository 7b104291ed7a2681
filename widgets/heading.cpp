#include "widgets/heading.h"

namespace warptally {

Heading::Heading(const QString &name, QWidget *parent) : QTextEdit(parent)
{
    setObjectName(name);
    setReadOnly(true);
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::ClickFocus);
    viewport()->setAutoFillBackground(false);
    fitHeight();
}

void Heading::setHeading(const QString &title, const QString &subtitle)
{
    // Laying out more would stall the window; the tables' Copy has the whole name.
    constexpr qsizetype longest = 20000;
    clear();
    QTextCursor cursor(document());
    QTextCharFormat bold;
    bold.setFontWeight(QFont::Bold);
    cursor.insertText(title.size() > longest ? title.left(longest) + u'…' : title, bold);
    if (!subtitle.isEmpty())
        cursor.insertText(title.isEmpty() ? subtitle : u'\n' + subtitle, QTextCharFormat());
    moveCursor(QTextCursor::Start);
    fitHeight();
}

void Heading::resizeEvent(QResizeEvent *event)
{
    QTextEdit::resizeEvent(event);
    fitHeight();
}

void Heading::fitHeight()
{
    constexpr int maxLines = 5;
    const int line = fontMetrics().lineSpacing();
    const int margins = 2 * int(document()->documentMargin()) + 2;
    setFixedHeight(std::clamp(int(document()->size().height()) + 2, 2 * line + margins, maxLines * line + margins));
}

} // namespace warptally
