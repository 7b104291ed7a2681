#pragma once

#include <QObject>

#include <functional>
#include <memory>

namespace warptally::testing {

/// Adds a Qt Test class to its program, under the stem of `sourcePath`. Returns true.
bool registerTest(const char *sourcePath, std::function<std::unique_ptr<QObject>()> createTest);

} // namespace warptally::testing

#define WARPTALLY_REGISTER_TEST(Class)                                                                                 \
    [[maybe_unused]] static const bool is##Class##Registered =                                                         \
        warptally::testing::registerTest(__FILE__, [] { return std::make_unique<Class>(); });
