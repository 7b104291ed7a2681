// The Model and Source views, the tile menu and the layer track. Traces are synthetic.
#include "model/steps/windows.h"
#include "tests/support/planted_model.h"
#include "tests/support/test_main.h"
#include "tests/support/window_driver.h"
#include "widgets/model_tree/icicle_view.h"
#include "widgets/model_tree/layer_chart.h"
#include "widgets/model_tree/source_view.h"
#include "widgets/treemap/breakdown_pane.h"
#include "widgets/treemap/treemap_view.h"

#include <QCheckBox>
#include <QClipboard>
#include <QJsonDocument>
#include <QTabWidget>
#include <QToolButton>
#include <QTreeWidget>

using namespace warptally;
using namespace warptally::testing;

namespace {

/// One graph of six layers of 90 µs and 30 µs outside them. The last product of layer 4 takes 100 µs more.
void openTransformer(WindowDriver &user)
{
    PlantedModel model;
    model.addTransformer(6);
    model.kernels[5 * 9].duration += 100 * us;
    user.open({user.directory.write("trace.json", model.makeTrace(true).json())});
}

QModelIndex findTreeRow(const QTreeView &tree, const QString &title)
{
    return tree.model()
        ->match(tree.model()->index(0, 0), Qt::DisplayRole, title, 1, Qt::MatchExactly | Qt::MatchRecursive)
        .value(0);
}

void clickRow(WindowDriver &user, QTreeView &tree, const QModelIndex &index)
{
    tree.scrollTo(index);
    user.click(*tree.viewport(), tree.visualRect(index).center());
}

} // namespace

class TestModelView : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void init() { useScratchSettings(); }

    void showsInferredLayersAndTheOutlier()
    {
        WindowDriver user;
        openTransformer(user);
        user.showView("Model");
        auto &tree = user.find<QTreeView>("modelTree");
        const QModelIndex layer = findTreeRow(tree, "layer × 6 (inferred)");
        QCOMPARE(layer.siblingAtColumn(1).data(), "640.0 µs");
        QVERIFY(tree.isExpanded(layer));
        QCOMPARE(user.find<LayerChart>().accessibleDescription(),
                 "Time by layer: median 90.00 µs; layer 4 takes 190.0 µs");

        user.click(user.find<LayerChart>(), user.find<LayerChart>().getColumnRect(4).center());
        QCOMPARE(user.window.state().selection.highlights()->count, 9);

        user.click(user.find<QCheckBox>("unfoldLayers"), {5, 10});
        QCOMPARE(findTreeRow(tree, "layer 4").siblingAtColumn(1).data(), "190.0 µs");
        QCOMPARE(findTreeRow(tree, "layer 4").row(), 0);
        tree.sortByColumn(0, Qt::AscendingOrder);
        QCOMPARE(findTreeRow(tree, "layer 4").row(), 4);
    }

    void linksTreeIcicleTreemapAndTimeline()
    {
        WindowDriver user;
        openTransformer(user);
        user.click(user.find<TreemapView>(), user.tile("layer/mlp/gemm#2"));
        user.showView("Model");
        auto &tree = user.find<QTreeView>("modelTree");
        QCOMPARE(tree.currentIndex().data(), "gemm#2");

        clickRow(user, tree, findTreeRow(tree, "attention"));
        QCOMPARE(user.window.state().selection.highlights()->count, 6 * 4);
        QVERIFY(user.text("unitHeading").startsWith(u"layer › attention"));

        auto &icicle = user.find<IcicleView>();
        user.click(icicle, icicle.getNodeRect(static_cast<TreeNodeId>(findTreeRow(tree, "mlp").internalId())).center());
        QCOMPARE(tree.currentIndex().data(), "mlp");
        QCOMPARE(user.window.state().selection.highlights()->count, 6 * 3);
    }

    void followsTheWindowSet()
    {
        WindowDriver user;
        openTransformer(user);
        user.showView("Model");
        Document &document = user.window.document();
        const Ns start = TraceBuilder::epoch + 12 * us;
        document.setWindows(makeTimeWindows(document.trace(), "two", {{start, start + 2 * 9 * 12 * us}}), "Add");
        user.window.state().filter.setWindowSet("two");
        user.waitUntilIdle();
        QCOMPARE(findTreeRow(user.find<QTreeView>("modelTree"), "layer × 2 (inferred)").siblingAtColumn(1).data(),
                 "180.0 µs");
    }

    void showsALayerTrack()
    {
        WindowDriver user;
        openTransformer(user);
        const auto &tracks = user.window.document().index()->timelineTracks;
        const auto track = std::ranges::find(tracks, "Layers (inferred)", &TimelineTrack::title);
        QVERIFY(track != tracks.end());
        QCOMPARE(track->layers.intervals.size(), 6U);
        QCOMPARE(track->layers.formatTitle(track->layers.intervals[1]), "layer 1");
        QCOMPARE(track->layers.intervals[1].span.length(), (9 * 12 - 2) * us);
    }

    void hidesFocusesAndCopiesTiles()
    {
        WindowDriver user;
        user.openFourSteps();
        auto &treemap = user.find<TreemapView>();
        const auto getTotal = [&] { return user.window.workspace().breakdown().breakdown()->root.total.ns; };
        const Ns total = getTotal();
        user.chooseInContextMenu(treemap, user.tile("mlp"), {"Copy"});
        QVERIFY(QGuiApplication::clipboard()->text().startsWith(u"mlp\t"));

        user.chooseInContextMenu(treemap, user.tile("mlp"), {"Hide"});
        QCOMPARE(getTotal(), total / 2);
        QCOMPARE(user.find<QToolButton>("tileFilters").text(), "without mlp ");
        user.trigger("export");
        user.pickFile(user.directory.path("hidden.json"));
        const QJsonDocument ledger = QJsonDocument::fromJson(readBytes(user.directory.path("hidden.json")).c_str());
        QCOMPARE(ledger["all_steady"]["gpu_ns"].toInteger(), total / 2);
        QCOMPARE(ledger["tile_filters"][0], "without family other, unit mlp");

        user.choose(user.find<QToolButton>("tileFilters").menu(), {"Show All"});
        QCOMPARE(getTotal(), total);
        user.chooseInContextMenu(treemap, user.tile("attn: aten::mm"), {"Focus"});
        QCOMPARE(getTotal(), total / 2);
    }

    void goesFromAKernelRowToItsOccurrences()
    {
        WindowDriver user;
        user.openFourSteps();
        user.click(user.find<TreemapView>(), user.tile("attn: aten::mm"));
        const std::int64_t tileCount = user.window.state().selection.highlights()->count;
        auto &kernels = user.find<QTreeView>("topKernels");
        clickRow(user, kernels, kernels.model()->index(1, 0));
        const Selection &selection = user.window.state().selection;
        QCOMPARE(selection.highlights()->count, tileCount / 2);
        const EventRef event = selection.slice().value();
        QCOMPARE(user.window.document().trace().ranks[event.rank].type(event.slice).name, "sgemm_b");
    }

    void showsSourceWithTimes()
    {
        TraceBuilder builder;
        builder.range("block", {0, 400 * us});
        builder.slice("python_function", "/job/net/block.py(2): forward", {0, 50 * us})
            .kernel("sgemm", us, {10 * us, 40 * us});
        builder.slice("python_function", "/job/net/block.py(3): other", {60 * us, 90 * us})
            .kernel("sgemm", 61 * us, {70 * us, 80 * us});
        WindowDriver user;
        user.open({user.directory.write("trace.json", builder.json())});
        user.click(user.find<TreemapView>(), user.tile("block"));
        auto &callSites = user.find<QTreeView>("callSites");
        user.find<QTabWidget>("unitTabs").setCurrentWidget(&callSites);
        clickRow(user, callSites, callSites.model()->index(0, 0));
        QVERIFY(user.find<SourceView>().isVisible());
        QVERIFY(user.text("sourceTitle").startsWith(u"/job/net/block.py is not on this machine"));

        user.directory.write("block.py", "import torch\ndef forward(x): return x < 1\ndef other(): pass\n");
        user.find<SourceView>().addSourceRoot(user.directory.path().c_str());
        user.waitUntilIdle();
        QCOMPARE(user.rows("sourceLines"),
                 (QStringList{" |  | 1 | import torch", "30.00 µs | 75.0% | 2 | def forward(x): return x < 1",
                              "10.00 µs | 25.0% | 3 | def other(): pass"}));
        QCOMPARE(user.find<QTreeWidget>("sourceLines").currentIndex().row(), 1);
    }
};

WARPTALLY_REGISTER_TEST(TestModelView)
#include "tst_model_view.moc"
