// usage: PROGRAM TEST [QT_TEST_ARGUMENTS...]
#include "tests/support/test_main.h"

#include <QApplication>
#include <QTest>

#include <filesystem>
#include <iostream>
#include <map>

namespace warptally::testing {
namespace {

auto &getTestFactories()
{
    static std::map<std::string, std::function<std::unique_ptr<QObject>()>> factories;
    return factories;
}

} // namespace

bool registerTest(const char *sourcePath, std::function<std::unique_ptr<QObject>()> createTest)
{
    return getTestFactories().emplace(std::filesystem::path(sourcePath).stem(), std::move(createTest)).second;
}

} // namespace warptally::testing

int main(int argc, char **argv)
{
    const auto &factories = warptally::testing::getTestFactories();
    const auto factory = argc > 1 ? factories.find(argv[1]) : factories.end();
    if (factory == factories.end()) {
        std::cerr << "The first argument must be one of:\n";
        for (const auto &[name, createTest] : factories)
            std::cerr << "  " << name << '\n';
        return 2;
    }
    if (!qEnvironmentVariableIsSet("QT_QPA_PLATFORM"))
        qputenv("QT_QPA_PLATFORM", "offscreen");
    QApplication::setAttribute(Qt::AA_Use96Dpi);
    const QApplication application(argc, argv);
    return QTest::qExec(factory->second().get(), argc - 1, argv + 1);
}
