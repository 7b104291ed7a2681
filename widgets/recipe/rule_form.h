#pragma once

#include "model/analysis/rule_matches.h"

#include <QStringList>

namespace warptally {

/// A rule as lines of text for a user to edit.
struct RuleForm {
    struct Field {
        QString key;
        QString label;
        QString hint;
        QString text;
    };

    /// In the order of `Rule`'s alternatives.
    enum class Kind { Windows, Role, Field, Fold, Family, Counter };

    Kind kind{};
    QString title;
    QString help;
    QList<Field> fields;

    static RuleForm makeEmpty(Kind kind);
    static RuleForm of(const Rule &rule);

    /// Throws UsageError, naming what is wrong.
    [[nodiscard]] Rule read() const;
    /// The fields that are filled in, on one line.
    [[nodiscard]] QString summary() const;
};

} // namespace warptally
