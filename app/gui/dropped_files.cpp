#include "app/gui/dropped_files.h"

#include "loaders/recipe/recipe_reader.h"
#include "model/session/evidence_files.h"

#include <QMessageBox>
#include <QPushButton>

namespace warptally::gui {
namespace {

/// A directory of traces may hold a wrapper too, so a directory is told by its name.
bool isEvidence(const std::filesystem::path &path)
{
    static const Pattern inductorDirectory("(torch_compile_debug|torchinductor|torch_compile_cache)[^/]*/?$");
    std::error_code error;
    return std::filesystem::is_directory(path, error) ? inductorDirectory.matches(path.string())
                                                      : selectEvidenceList(path) != &EvidenceFiles::eager;
}

} // namespace

void routeDroppedFiles(QWidget *parent, bool hasUnnamedReplays, const Paths &paths,
                       const std::function<void()> &openThem, const std::function<void()> &addThem)
{
    if (std::ranges::all_of(paths, isEvidence))
        return addThem();
    if (!hasUnnamedReplays || std::ranges::any_of(paths, isRecipe))
        return openThem();
    auto *question = new QMessageBox(
        QMessageBox::Question, QMessageBox::tr("Open or Add?"),
        QMessageBox::tr("The open trace has CUDA graph replays without attribution. A trace of an eager "
                        "run, or of the capture, can name them."),
        QMessageBox::Cancel, parent);
    question->setAttribute(Qt::WA_DeleteOnClose);
    QObject::connect(question->addButton(QMessageBox::tr("Name Them with It"), QMessageBox::AcceptRole),
                     &QPushButton::clicked, parent, addThem);
    QObject::connect(question->addButton(QMessageBox::tr("Open It Instead"), QMessageBox::ActionRole),
                     &QPushButton::clicked, parent, openThem);
    question->open();
}

} // namespace warptally::gui
