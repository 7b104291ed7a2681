#pragma once

#include "tests/support/report_reader.h"

namespace warptally::testing {

inline TimeRange between(Ns from, Ns to)
{
    return {from * us, to * us};
}

/// Through the real program, so that each report is also checked against its schema.
inline QJsonValue report(const std::string &kind, const TemporaryDirectory &directory,
                         std::vector<std::string> more = {})
{
    more.insert(more.begin(), {"report", kind, directory.path()});
    return runWarptally(more).json();
}

inline QJsonValue report(const std::string &kind, const TraceBuilder &builder, std::vector<std::string> more = {})
{
    const TemporaryDirectory directory;
    directory.write("trace.json", builder.json());
    return report(kind, directory, std::move(more));
}

/// The members that are not 0.
inline Sums collectSums(const QJsonValue &object)
{
    Sums sums;
    for (const QString &key : object.toObject().keys()) {
        if (object[key].toInteger() != 0)
            sums[key.toStdString()] = object[key].toInteger();
    }
    return sums;
}

inline Sums collectSums(const QJsonValue &list, const char *name, const char *figure)
{
    Sums sums;
    for (const QJsonValue row : list.toArray())
        sums[row[name].toVariant().toString().toStdString()] += row[figure].toInteger();
    return sums;
}

} // namespace warptally::testing
