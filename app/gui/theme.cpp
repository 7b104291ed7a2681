#include "app/gui/theme.h"

#include <QApplication>
#include <QPainter>
#include <QSettings>
#include <QSvgRenderer>
#include <QToolTip>
#include <embedded/icon.h>

namespace warptally::gui {
namespace {

const char *const themeKey = "darkTheme";

} // namespace

void applyTheme(Theme theme)
{
    struct Colors {
        QPalette::ColorRole role;
        QRgb light;
        QRgb dark;
    };
    constexpr std::array<Colors, 13> table{{
        {QPalette::Base, 0xffffff, 0x1e1e1e},
        {QPalette::AlternateBase, 0xf6f7f9, 0x252628},
        {QPalette::Text, 0x1c1e21, 0xe4e5e7},
        {QPalette::WindowText, 0x1c1e21, 0xe4e5e7},
        {QPalette::ButtonText, 0x1c1e21, 0xe4e5e7},
        {QPalette::PlaceholderText, 0x80858c, 0x8d9096},
        {QPalette::BrightText, 0xb3261e, 0xff8a80},
        {QPalette::Highlight, 0x2f6fd6, 0x4c8bf0},
        {QPalette::HighlightedText, 0xffffff, 0xffffff},
        {QPalette::Link, 0x1a5cc8, 0x82b1ff},
        {QPalette::LinkVisited, 0x1a5cc8, 0x82b1ff},
        {QPalette::ToolTipBase, 0xffffff, 0x333539},
        {QPalette::ToolTipText, 0x1c1e21, 0xe4e5e7},
    }};
    const bool isDark = theme == Theme::Dark;
    QPalette palette(QColor(isDark ? 0x3a3c40 : 0xf4f5f7), QColor(isDark ? 0x2b2c2f : 0xf0f1f3));
    for (const Colors &colors : table)
        palette.setColor(colors.role, QColor(isDark ? colors.dark : colors.light));
    for (const QPalette::ColorRole role : {QPalette::Text, QPalette::WindowText, QPalette::ButtonText})
        palette.setColor(QPalette::Disabled, role, QColor(isDark ? 0x74777c : 0xa3a7ad));
    QApplication::setStyle(QStringLiteral("Fusion"));
    QApplication::setPalette(palette);
    QToolTip::setPalette(palette);
}

Theme getPreferredTheme()
{
    const bool desktopIsDark = QApplication::palette().color(QPalette::Window).lightness() < 128;
    return QSettings().value(themeKey, desktopIsDark).toBool() ? Theme::Dark : Theme::Light;
}

void rememberTheme(Theme theme)
{
    QSettings().setValue(themeKey, theme == Theme::Dark);
}

QIcon getApplicationIcon()
{
    QPixmap pixmap(256, 256);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    QSvgRenderer(QByteArray(embedded::icon.data(), embedded::icon.size())).render(&painter);
    painter.end();
    return pixmap;
}

} // namespace warptally::gui
