#include "loaders/recipe/recipe_reader.h"
#include "loaders/recipe/recipe_writer.h"
#include "tests/support/report_reader.h"
#include "tests/support/test_main.h"

#include <random>

using namespace warptally;
using namespace warptally::testing;

namespace {

const char *const handWritten = R"(# Our nightly analysis.
version = 1
label = "nightly"   # shown in reports

# Chunks, after the compile.
[windows.steady]
marker = '^chunk '
skip = 2

# The decoder.
[[role]]
name = "vae"
range = '^vae'  # any depth

[[role]]
name = "dit"

[[counter]]
name = "fp8"
kernel = 'e4m3'
expect = 224

[evidence]
inductor = ["output_code.py"]
)";

} // namespace

class TestRecipe : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void reportsErrorLine_data()
    {
        QTest::addColumn<std::string>("text");
        QTest::addColumn<QString>("expected");
        const auto row = [](const char *text, const char *expected) {
            QTest::newRow(expected) << std::string(text) << expected;
        };
        row("version = 1\nlable = 'x'", "line 2: a recipe has no key 'lable'");
        row("[windows.a]\nmarker = 'x'\nskipp = 1", "line 3: a window set has no key 'skipp'");
        row("[windows.a]\n\nmarker = '(x'", "line 3: '(x' is not a valid pattern");
        row("[windows.a]\nspans_ns = [[5, 5]]", "line 2: a window must end after");
        row("[windows.a]\nspans_ns = [[0, 1.5]]", "line 2: 'spans_ns' needs a whole number");
        row("\n[windows.a]", "line 2: a window set needs either");
        row("[windows.a]\nmarker = 'x'\ntake = 0", "line 3: 'take' cannot be 0");
        row("[role]\nname = 'x'", "line 1: write [[role]]");
        row("[[family]]\nname = 'x'", "line 1: this family needs");
        row("[[field]]\npattern = 'f=\\d+'", "line 2: the field 'f=\\d+' has no named group");
        row("[[field]]\npattern = '(?<rank>\\d)'", "line 2: a field cannot be called 'rank'");
        row("[[fold]]\npattern = 'a'\nto = '\\1'", "line 3: '\\1' cannot replace");
        row("[[pivot]]\nname = 'p'\nby = ['famly']", "line 3: there is no dimension 'famly'");
        row("[[counter]]\nname = 'c'\nexpected = 1", "line 3: a counter has no key");
        row("version = 2\nnovelty = 1", "line 1: this Warptally reads recipes of version 1");
        row("\n\nlabel = ", "line 3: ");
    }

    void reportsErrorLine()
    {
        QFETCH(std::string, text);
        QFETCH(QString, expected);
        const QString message = captureErrorMessage([&] { parseRecipe(text, "my.toml"); });
        QVERIFY2(message.startsWith("my.toml, " + expected), qPrintable(message));
    }

    void savesUneditedRecipeUnchanged()
    {
        QCOMPARE(formatRecipe(parseRecipe(handWritten, "a.toml"), "a.toml", handWritten), handWritten);
    }

    void preservesUneditedEntries()
    {
        Recipe recipe = parseRecipe(handWritten, "/jobs/a.toml");
        recipe.windows.front().take = 4;
        std::swap(recipe.rules.roles[0], recipe.rules.roles[1]);
        recipe.rules.families.push_back({"nccl", Pattern("it's")});
        recipe.traces = {"/jobs/run/rank*.gz"};
        const QString text = QString::fromStdString(formatRecipe(recipe, "/jobs/old/b.toml", handWritten));
        for (const char *kept :
             {"# Our nightly analysis.\n", "\"nightly\"   # shown in reports\n",
              "# Chunks, after the compile.\n[windows.steady]", "take = 4",
              "name = \"dit\"\n\n# The decoder.\n[[role]]\nname = \"vae\"\nrange = '^vae'  # any depth", "expect = 224",
              R"(traces = ["../run/rank*.gz"])", R"(inductor = ["../output_code.py"])"})
            QVERIFY2(text.contains(kept), qPrintable(kept + ("\n" + text)));
    }

    void roundTripsRandomEdits()
    {
        const std::vector<std::string> names{"a", "two words", "q\"uote's", "dot.ted", "é"};
        const std::vector<std::string> starts{"", handWritten,
                                              "windows = {x = {marker = 'm'}}\nrole = [{name = 'r'}]\nfold = []",
                                              "windows.x.marker = 'm'\r\n"};
        std::mt19937 random(3);
        for (std::string text : starts) {
            for (int round = 0; round < 40; ++round) {
                Recipe recipe = parseRecipe(text, "r.toml");
                const std::string &name = names[random() % names.size()];
                switch (random() % 6) {
                case 0:
                    recipe.setWindows({name, {{round, round + 5}}});
                    break;
                case 1:
                    recipe.rules.roles.insert(recipe.rules.roles.begin(), {name, Pattern("\\d'"), {1, round}});
                    break;
                case 2:
                    recipe.rules.folds.push_back({Pattern(name), name});
                    break;
                case 3:
                    recipe.windows.clear();
                    break;
                case 4:
                    recipe.rules.roles.resize(recipe.rules.roles.size() / 2);
                    break;
                default:
                    recipe.proposeSteady = !recipe.proposeSteady;
                }
                text = formatRecipe(recipe, "r.toml", text);
                Recipe read = parseRecipe(text, "r.toml");
                QVERIFY(std::ranges::is_permutation(read.windows, recipe.windows));
                read.windows = recipe.windows;
                QVERIFY2(read == recipe, text.c_str());
            }
        }
    }

    void tracesAreRelativeAndMayHaveWildcards()
    {
        const TemporaryDirectory directory;
        const Paths expected{directory.write("run [1]/rank0.json", ""), directory.write("run [1]/rank1.json", "")};
        directory.write("run [1]/other.json", "");
        QCOMPARE(readRequest({directory.write("run [1]/analysis", "# note\ntraces = ['rank*.json']")}).traces,
                 expected);
    }
};

WARPTALLY_REGISTER_TEST(TestRecipe)
#include "tst_recipe.moc"
