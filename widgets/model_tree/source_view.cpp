#include "widgets/model_tree/source_view.h"

#include "model/base/text.h"
#include "model/items/colors.h"
#include "model/items/qt_text.h"

#include <QBoxLayout>
#include <QFile>
#include <QFontDatabase>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QSettings>
#include <QTextStream>
#include <QTreeWidget>

#include <format>

namespace warptally {
namespace {

enum SourceColumn { SumColumn, ShareColumn, LineColumn, CodeColumn };

constexpr qint64 maxSourceBytes = 2 << 20;
constexpr int maxSourceLines = 50'000;
const char *const sourceRootsKey = "sourceRoots";

} // namespace

SourceView::SourceView(Document &document, ViewState &state, QWidget *parent)
    : QWidget(parent), m_document(document), m_state(state), m_title(new QLabel), m_lines(new QTreeWidget)
{
    m_title->setObjectName(QStringLiteral("sourceTitle"));
    m_title->setTextFormat(Qt::PlainText);
    m_title->setWordWrap(true);
    m_title->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_lines->setObjectName(QStringLiteral("sourceLines"));
    m_lines->setHeaderLabels({tr("Sum"), tr("Share"), tr("Line"), tr("Code")});
    m_lines->setRootIsDecorated(false);
    m_lines->setUniformRowHeights(true);
    m_lines->setFrameShape(QFrame::NoFrame);
    m_lines->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    m_lines->header()->setFont(font());
    m_lines->header()->setDefaultSectionSize(m_lines->fontMetrics().horizontalAdvance(QStringLiteral("000.0 ms")) + 8);
    auto *locate = new QPushButton(tr("Add Source Root…"));
    locate->setToolTip(tr("Choose a directory that holds the traced program's source files"));

    auto *controls = new QHBoxLayout;
    controls->setContentsMargins(6, 3, 4, 0);
    controls->addWidget(m_title, 1);
    controls->addWidget(locate);
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addLayout(controls);
    layout->addWidget(m_lines, 1);

    connect(locate, &QPushButton::clicked, this, &SourceView::sourceRootRequested);
    connect(m_lines, &QTreeWidget::itemActivated, this, [this](QTreeWidgetItem *item) {
        if (const int line = m_lines->indexOfTopLevelItem(item) + 1; std::ranges::contains(m_timedLines, line))
            m_state.selection.setTile({{m_document.analysis().activityTable->dimensions[Dimension::Source],
                                        std::format("{}:{}", m_location.file, line)}});
    });
    connect(&document, &Document::opened, this, [this] {
        m_job.cancel();
        m_location = {};
    });
    connect(&state.filter, &FilterState::breakdownChanged, this, &SourceView::refreshTimes);
}

void SourceView::showSource(const std::string &source)
{
    m_location = parseSourceLocation(source);
    loadFile();
}

void SourceView::addSourceRoot(const QString &directory)
{
    QStringList roots = QSettings().value(sourceRootsKey).toStringList();
    roots.removeAll(directory);
    QSettings().setValue(sourceRootsKey, QStringList(directory) + roots);
    loadFile();
}

void SourceView::loadFile()
{
    m_job.cancel();
    m_lines->clear();
    m_timedLines.clear();
    Paths roots;
    for (const QString &root : QSettings().value(sourceRootsKey).toStringList())
        roots.emplace_back(root.toStdString());
    const auto path = findSourceFile(m_location.file, roots);
    if (!path)
        return m_title->setText(tr("%1 is not on this machine. Add the directory that holds it as a source root.")
                                    .arg(toQt(m_location.file)));
    QFile file(*path);
    if (!file.open(QIODevice::ReadOnly) || file.size() > maxSourceBytes)
        return m_title->setText(
            tr("Cannot show %1: %2")
                .arg(file.fileName(), file.isOpen() ? tr("it is past the limit of 2 MiB") : file.errorString()));

    QList<QTreeWidgetItem *> items;
    for (QTextStream text(file.read(maxSourceBytes)); !text.atEnd() && items.size() < maxSourceLines;) {
        auto *item = new QTreeWidgetItem(QStringList{
            {}, {}, QString::number(items.size() + 1), text.readLine().replace(u'\t', QLatin1String("    "))});
        for (const int column : {SumColumn, ShareColumn, LineColumn})
            item->setTextAlignment(column, Qt::Alignment(Qt::AlignRight | Qt::AlignVCenter));
        items.append(item);
    }
    m_lines->addTopLevelItems(items);
    QTreeWidgetItem *current = m_lines->topLevelItem(m_location.line - 1);
    m_title->setText(current ? file.fileName()
                             : tr("%1 has no line %2, so it is not the file that was traced.")
                                   .arg(file.fileName())
                                   .arg(m_location.line));
    m_lines->setCurrentItem(current);
    m_lines->scrollToItem(current, QAbstractItemView::PositionAtCenter);
    refreshTimes();
}

void SourceView::refreshTimes()
{
    if (m_location.file.empty())
        return;
    m_job.start(
        [analysis = m_document.analysis(), activityFilter = m_state.filter.activityFilter(),
         file = m_location.file](const Progress &) {
            const ResolvedFilter resolved(analysis, activityFilter, {});
            return std::tuple(sumBySourceLine(resolved, file),
                              buildPivotTree(resolved.activityTable, resolved.windows, {}, resolved.where).total,
                              resolved.divisor);
        },
        [this](const auto &result) { std::apply(std::bind_front(&SourceView::showTimes, this), result); });
}

void SourceView::showTimes(const std::map<int, Total> &totals, Total whole, std::int64_t divisor)
{
    const auto setLine = [this](int line, const QString &sum, const QString &share, const QBrush &background) {
        QTreeWidgetItem *item = m_lines->topLevelItem(line - 1);
        item->setText(SumColumn, sum);
        item->setText(ShareColumn, share);
        for (const int column : {SumColumn, ShareColumn, LineColumn, CodeColumn})
            item->setBackground(column, background);
    };
    for (const int line : std::exchange(m_timedLines, {}))
        setLine(line, {}, {}, {});
    for (const auto &[line, total] : totals) {
        if (line < 1 || line > m_lines->topLevelItemCount())
            continue;
        const double share = total.getShareOf(whole);
        const QColor tint = mix(palette().color(QPalette::Base).rgb(), getCategoryColor("memory").rgb(),
                                unsigned(30 + 110 * std::sqrt(share)));
        setLine(line, toQt(formatShortTime(divideTime(total.ns, divisor))), toQt(formatPercent(share)), tint);
        m_timedLines.push_back(line);
    }
}

} // namespace warptally
