#pragma once

#include <QStringList>

#include <string_view>

namespace warptally {

inline QString toQt(std::string_view text)
{
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

/// A tooltip that shows `text` as it is. Qt would otherwise take the `<...>` of a kernel's name for markup.
inline QString makePlainTooltip(const QString &text)
{
    constexpr qsizetype longest = 900;
    constexpr qsizetype lineLength = 100;
    QString html;
    for (const QString &line : (text.size() > longest ? text.left(longest) + u'…' : text).split(u'\n')) {
        for (qsizetype index = 0; index < line.size(); index += lineLength)
            html += (html.isEmpty() ? QString() : QStringLiteral("<br>")) + line.mid(index, lineLength).toHtmlEscaped();
    }
    return QStringLiteral("<qt><p style='white-space:pre'>%1</p></qt>").arg(html);
}

} // namespace warptally
