#pragma once

#include "tests/support/trace_builder.h"

#include <QJsonArray>
#include <QJsonObject>
#include <QTest>

namespace warptally::testing {

/// What a run of the real `warptally`, with no display, left.
struct ProcessResult {
    int status = -1;
    QByteArray out;
    QString errors;

    /// Fails the test if it is a report that departs from its schema.
    [[nodiscard]] QJsonValue json() const;
};

ProcessResult runWarptally(const std::vector<std::string> &arguments);

/// A report's text without the one line that differs from run to run.
QByteArray stripTimestamp(const QByteArray &report);

QString describe(const Sums &sums);

} // namespace warptally::testing

template <>
inline char *QTest::toString(const warptally::testing::Sums &sums)
{
    return toString(warptally::testing::describe(sums));
}
