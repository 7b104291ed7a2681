#include "widgets/reports/ledger_views.h"

#include "model/items/qt_text.h"
#include "model/reports/named_pivots.h"
#include "model/reports/report_kind.h"

#include <QLineEdit>

namespace warptally {
namespace {

QLineEdit *makeStagePattern(Document &document)
{
    auto *edit = new QLineEdit;
    edit->setObjectName(QStringLiteral("stagePattern"));
    edit->setPlaceholderText(ViewList::tr("Stage pattern"));
    edit->setToolTip(
        ViewList::tr("Which ranges are stages. By default those starting “STAGE ”, else all but step markers."));
    edit->setFixedWidth(edit->fontMetrics().averageCharWidth() * 20);
    QObject::connect(&document, &Document::analysisChanged, edit, [&document, edit] {
        const std::optional<Pattern> &stage = document.recipe().rules.stage;
        edit->setText(stage ? toQt(stage->text()) : QString());
    });
    QObject::connect(edit, &QLineEdit::returnPressed, &document, [&document, edit] {
        try {
            Recipe recipe = document.recipe();
            recipe.rules.stage =
                edit->text().isEmpty() ? std::nullopt : std::optional(Pattern(edit->text().toStdString()));
            document.edit(std::move(recipe), ViewList::tr("Change the Stages"));
        } catch (const UsageError &error) {
            Q_EMIT document.editFailed(toQt(error.what()));
        }
    });
    return edit;
}

const ReportKind namedPivots{
    .name = "pivots",
    .title = "Pivots",
    .purpose = "The recipe's own tables",
    .build = [](const ReportRequest &request) { return buildNamedPivotsReport(request.analysis); },
};

} // namespace

void addLedgerViews(ViewList &views, Document &document)
{
    ReportView &stages = views.addReport(stagesReport);
    stages.addControl(makeStagePattern(document));
    views.addReport(namedPivots).hideWindowSets();
    QObject::connect(&document, &Document::analysisChanged, &views, [&views, &document] {
        views.setOffered(&namedPivots, !document.analysis().recipe.pivots.empty());
    });
    views.addReport(censusReport);
}

} // namespace warptally
