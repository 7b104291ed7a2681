#include "widgets/recipe/rule_form.h"

#include "model/base/text.h"
#include "model/items/qt_text.h"

#include <QCoreApplication>

#include <format>

namespace warptally {
namespace {

QString tr(const char *text)
{
    return QCoreApplication::translate("RuleForm", text);
}

using Texts = std::vector<std::string>;

std::string getText(const std::optional<Pattern> &pattern)
{
    return pattern ? pattern->text() : "";
}

std::optional<Pattern> getPattern(const std::string &text)
{
    return text.empty() ? std::nullopt : std::optional(Pattern(text));
}

Pattern requirePattern(const std::string &text)
{
    if (text.empty())
        throw UsageError("type a pattern");
    return Pattern(text);
}

std::string getName(const char *what, const std::string &text)
{
    std::string name = toQt(text).trimmed().toStdString();
    if (name.empty())
        throw UsageError("type a name");
    checkName(what, name);
    return name;
}

int getNumber(const QString &text, int minimum)
{
    bool isNumber = false;
    const int number = text.toInt(&isNumber);
    if (!isNumber || number < minimum)
        throw UsageError(std::format("'{}' is not a whole number from {} up", text.trimmed().toStdString(), minimum));
    return number;
}

Texts getTexts(const WindowSpec &spec)
{
    Texts bounds;
    for (const TimeRange span : spec.spans)
        bounds.push_back(formatExactTime(span.start) + " : " + formatExactTime(span.end));
    return {spec.name,
            joinText(bounds, ", "),
            getText(spec.marker),
            spec.skip > 0 ? std::to_string(spec.skip) : "",
            spec.take ? std::to_string(*spec.take) : "",
            spec.marker && spec.isSteps ? "yes" : ""};
}

Texts getTexts(const RoleRule &rule)
{
    return {rule.name, getText(rule.range), joinText(rule.ranks, ", ")};
}

Texts getTexts(const FieldRule &rule)
{
    return {rule.pattern.text()};
}

Texts getTexts(const RenameRule &rule)
{
    return {rule.pattern.text(), rule.to};
}

Texts getTexts(const FamilyRule &rule)
{
    return {rule.name, getText(rule.kernel), getText(rule.function), getText(rule.op)};
}

Texts getTexts(const CountAssertion &counter)
{
    return {counter.name, counter.countsRanges ? "" : counter.pattern.text(),
            counter.countsRanges ? counter.pattern.text() : "", counter.expect ? std::to_string(*counter.expect) : ""};
}

CountAssertion readCounter(const Texts &texts)
{
    if (texts[1].empty() == texts[2].empty())
        throw UsageError("type a pattern for either kernels or ranges");
    return {getName("counter", texts[0]), Pattern(texts[1] + texts[2]), texts[1].empty(),
            texts[3].empty() ? std::nullopt : std::optional<std::int64_t>(getNumber(toQt(texts[3]), 0))};
}

WindowSpec readWindows(const Texts &texts)
{
    WindowSpec spec{.name = getName("window set", texts[0]), .marker = getPattern(texts[2])};
    for (const QString &window : toQt(texts[1]).trimmed().split(u',', Qt::SkipEmptyParts)) {
        const auto start = parseTime(window.section(u':', 0, 0).toStdString());
        const auto end = parseTime(window.section(u':', 1).toStdString());
        if (!start || !end || *end <= *start)
            throw UsageError(std::format("'{}' is no window; write START : END, as in 1.5 ms : 9 ms",
                                         window.trimmed().toStdString()));
        spec.spans.push_back({*start, *end});
    }
    if (spec.marker.has_value() != spec.spans.empty())
        throw UsageError("give either bounds or a marker");
    if (!spec.marker && (!texts[3].empty() || !texts[4].empty()))
        throw UsageError("skip and take go with a marker; clear them");
    spec.skip = texts[3].empty() ? 0 : getNumber(toQt(texts[3]), 0);
    if (!texts[4].empty())
        spec.take = getNumber(toQt(texts[4]), 1);
    const QString steps = toQt(texts[5]).trimmed().toLower();
    if (!steps.isEmpty() && steps != u"yes" && steps != u"no")
        throw UsageError("steps is either yes or no");
    spec.isSteps = spec.marker && steps == u"yes";
    return spec;
}

RoleRule readRole(const Texts &texts)
{
    RoleRule rule{getName("role", texts[0]), getPattern(texts[1])};
    for (const QString &rank : toQt(texts[2]).replace(u',', u' ').split(u' ', Qt::SkipEmptyParts))
        rule.ranks.push_back(getNumber(rank, 0));
    return rule;
}

FamilyRule readFamily(const Texts &texts)
{
    FamilyRule rule{getName("family", texts[0]), getPattern(texts[1]), getPattern(texts[2]), getPattern(texts[3])};
    if (!rule.kernel && !rule.function && !rule.op)
        throw UsageError("type at least one pattern");
    return rule;
}

} // namespace

RuleForm RuleForm::makeEmpty(Kind kind)
{
    const auto field = [](const char *key, const char *label, const char *hint) {
        return Field{QLatin1String(key), tr(label), tr(hint)};
    };
    switch (kind) {
    case Kind::Windows:
        return {
            kind,
            tr("Window Set"),
            tr("With bounds, a kernel counts if it starts inside. With a marker, each matching range is a window, "
               "and a kernel counts if it was launched inside. As steps, each window runs to the start of the next."),
            {field("name", "Name", "decode"), field("bounds", "Bounds", "1.5 ms : 9 ms, 20 ms : 30 ms"),
             field("marker", "Marker", "^ProfilerStep#"), field("skip", "Skip", "0"), field("take", "Take", "all"),
             field("steps", "Steps", "no")}};
    case Kind::Role:
        return {kind,
                tr("Role"),
                tr("A part of the pipeline. The first role that matches applies; one with no range and no ranks takes "
                   "the rest."),
                {field("name", "Name", "vae"), field("range", "Range", "^vae"), field("ranks", "Ranks", "4, 5")}};
    case Kind::Field:
        return {kind,
                tr("Field"),
                tr("Each named group becomes a dimension, read from the ranges around a launch."),
                {field("pattern", "Pattern", R"(frame=(?<frame>\d+))")}};
    case Kind::Fold:
        return {kind,
                tr("Fold"),
                tr("Rewrites the modules, ranges and operators in units' names, so that units merge."),
                {field("pattern", "Pattern", R"(blocks\.\d+)"), field("to", "To", "blocks.*")}};
    case Kind::Counter:
        return {kind,
                tr("Counter"),
                tr("Counts kernels or host ranges over all ranks, for the census. warptally check fails unless it "
                   "finds what is expected."),
                {field("name", "Name", "fp8_launches"), field("kernel", "Kernel", "e4m3"),
                 field("range", "Range", "^forward"), field("expect", "Expect", "224")}};
    case Kind::Family:
        break;
    }
    return {kind,
            tr("Family"),
            tr("Tried before the built-in rules. Every pattern that is given must match."),
            {field("name", "Name", "nccl"), field("kernel", "Kernel", "in the whole name"),
             field("function", "Function", "in the name without <...> and (...)"),
             field("op", "Operator", "in the operator that launched it")}};
}

RuleForm RuleForm::of(const Rule &rule)
{
    RuleForm form = makeEmpty(static_cast<Kind>(rule.index()));
    const Texts texts = std::visit([](const auto &entry) { return getTexts(entry); }, rule);
    for (qsizetype index = 0; index < form.fields.size(); ++index)
        form.fields[index].text = toQt(texts[index]);
    return form;
}

Rule RuleForm::read() const
{
    Texts texts;
    for (const Field &field : fields)
        texts.push_back(field.text.toStdString());
    switch (kind) {
    case Kind::Windows:
        return readWindows(texts);
    case Kind::Role:
        return readRole(texts);
    case Kind::Field:
        return FieldRule{requirePattern(texts[0])};
    case Kind::Fold:
        return RenameRule{requirePattern(texts[0]), texts[1]};
    case Kind::Counter:
        return readCounter(texts);
    case Kind::Family:
        break;
    }
    return readFamily(texts);
}

QString RuleForm::summary() const
{
    QStringList parts;
    for (const Field &field : fields) {
        if (!field.text.isEmpty())
            parts.append(&field == &fields.first() ? field.text : field.key + u' ' + field.text);
    }
    return parts.join(QStringLiteral(" · "));
}

} // namespace warptally
