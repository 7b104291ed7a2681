#pragma once

#include <QColor>

#include <string_view>

namespace warptally {

/// The same in every view, run and theme. The built-in families stay apart under colour blindness.
QColor getCategoryColor(std::string_view family);

/// A steady colour for any name. Host slices are `muted`, so that the GPU's work stands out.
QColor nameColor(std::string_view name, bool muted);

/// Black or white, whichever reads better on `fill`.
QColor getTextColorOn(const QColor &fill);

/// `share` of the way from `from` to `to`, from 0 to 256.
inline QRgb mix(QRgb from, QRgb to, unsigned share)
{
    constexpr unsigned evenBytes = 0xff00ff;
    const unsigned redAndBlue = ((from & evenBytes) * (256 - share) + (to & evenBytes) * share) >> 8;
    const unsigned green = ((from & 0xff00) * (256 - share) + (to & 0xff00) * share) >> 8;
    return 0xff000000 | (redAndBlue & evenBytes) | (green & 0xff00);
}

} // namespace warptally
