#include "widgets/treemap/naming_hint.h"

#include "model/base/text.h"
#include "model/items/qt_text.h"
#include "model/reports/evidence_report.h"
#include "model/reports/report_kind.h"

namespace warptally {

NamingHint::NamingHint(Document &document, ViewState &state, QWidget *parent) : QLabel(parent)
{
    // The few kernels before and after a graph's inferred layers are not worth a line.
    constexpr double minHintShare = 0.05;
    setObjectName(QStringLiteral("namingHint"));
    setTextFormat(Qt::RichText);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    setContentsMargins(6, 0, 6, 0);
    hide();
    connect(this, &QLabel::linkActivated, this, [this](const QString &link) {
        if (link == u"add")
            Q_EMIT evidenceRequested();
        else
            Q_EMIT detailsRequested();
    });
    connect(&state.filter, &FilterState::breakdownChanged, this, [this, &document, &state] {
        m_job.start([analysis = document.analysis(), set = state.filter.activityFilter().windowSet](
                        const Progress &) { return measureUnnamedTime(*analysis.activityTable, analysis.set(set)); },
                    [this](std::pair<Total, Total> time) {
                        setText(tr("%1 is in CUDA graphs without attribution. Drop or <a href='add'>add</a> Inductor's "
                                   "output_code.py "
                                   "or an eager trace. <a href='details'>Details</a>")
                                    .arg(toQt(formatPercent(time.first.getShareOf(time.second)))));
                        setVisible(time.first.getShareOf(time.second) >= minHintShare);
                    });
    });
}

} // namespace warptally
