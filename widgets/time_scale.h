#pragma once

#include "model/base/time.h"

#include <cmath>

namespace warptally {

/// The width of the names on the left of the timeline and of the overview.
inline constexpr int gutterWidth = 168;

/// Maps times to pixels. Only differences pass through doubles, so no nanosecond is lost at epoch times.
struct TimeScale {
    TimeRange view;
    double left = 0;
    double width = 1;

    [[nodiscard]] double nsPerPixel() const { return double(view.length()) / width; }
    [[nodiscard]] Ns timeAt(double x) const { return view.start + std::llround((x - left) * nsPerPixel()); }

    /// Far-off times are held just outside, since painters overflow on huge coordinates.
    [[nodiscard]] double getX(Ns time) const
    {
        constexpr double reach = 20000;
        return left + std::clamp(double(time - view.start) / nsPerPixel(), -reach, width + reach);
    }
};

/// 1, 2 or 5 times a power of ten, and at least `minimum` if a time can be that long.
inline Ns roundStep(double minimum)
{
    for (Ns power = 1;; power *= 10) {
        for (const Ns factor : {1, 2, 5}) {
            if (double(power * factor) >= minimum || power > maxTimestamp / 10)
                return power * factor;
        }
    }
}

} // namespace warptally
