#include "model/analysis/stages.h"
#include "model/base/checksum.h"
#include "model/base/text.h"
#include "model/reports/common.h"
#include "model/reports/report_kind.h"

#include <tbb/parallel_for.h>
#include <tbb/parallel_for_each.h>

#include <format>

namespace warptally {
namespace {

ReportJson makeListJson(const std::vector<NamedTotal> &list, bool hasShapes = false)
{
    ReportJson json = ReportJson::array();
    for (const NamedTotal &entry : list) {
        ReportJson &row = json.emplace_back(ReportJson::object());
        row["name"] = entry.name;
        if (hasShapes) {
            ReportJson &dims = row["input_dims"] = ReportJson::parse(entry.detail, nullptr, false);
            if (dims.is_discarded())
                dims = entry.detail;
        }
        row["count"] = entry.total.count;
        row["duration_ms"] = toMilliseconds(entry.total.ns);
    }
    return json;
}

ReportJson makeGpuStageJson(const GpuStage &stage)
{
    const auto device = parseInteger(stage.device);
    return {
        {"name", stage.name},
        {"gpu_pid", device ? ReportJson(*device) : ReportJson(stage.device)},
        {"projected", stage.isProjected},
        {"annotation_count", stage.intervalCount},
        {"union_ms", toMilliseconds(stage.unionTime)},
        {"kernel_count", stage.inside.kernelTotal.count},
        {"cumulative_kernel_ms", toMilliseconds(stage.inside.kernelTotal.ns)},
        {"boundary_crossing_kernel_count", stage.crossingKernels},
        {"launched_kernel_count", stage.launched.kernelTotal.count},
        {"launched_kernel_ms", toMilliseconds(stage.launched.kernelTotal.ns)},
        {"families", makeListJson(stage.inside.families)},
        {"kernels", makeListJson(stage.inside.kernels)},
        {"copies", makeListJson(stage.inside.copies)},
        {"memsets", makeListJson(stage.inside.memsets)},
        {"graphs", makeListJson(stage.inside.graphs)},
    };
}

ReportJson makeCpuStagesJson(const ReportRequest &request, const Rank &rank, const RankStages &stages)
{
    ReportJson::array_t list(stages.occurrences().size());
    tbb::parallel_for(std::size_t{0}, list.size(), [&](std::size_t index) {
        request.progress.throwIfCancelled();
        const TimeRange span = rank.span(stages.occurrences()[index]);
        const HostActivity work = stages.getHostActivity({span});
        list[index] = {{"name", rank.type(stages.occurrences()[index]).name},
                       {"start_ns", span.start - request.analysis.trace->origin()},
                       {"duration_ms", toMilliseconds(span.length())},
                       {"ops", makeListJson(work.ops)},
                       {"cuda_apis", makeListJson(work.calls)},
                       {"shapes", makeListJson(work.shapes, true)}};
    });
    return list;
}

ReportJson makeRankJson(const ReportRequest &request, RankId id,
                        const std::map<std::filesystem::path, std::optional<std::string>> &checksums)
{
    const Analysis &analysis = request.analysis;
    const Rank &rank = analysis.trace->ranks[id];
    const auto source = std::ranges::find(analysis.trace->sources, std::optional(rank.number), &Source::rank);
    const std::optional<std::string> &checksum = checksums.at(source->path);
    const DimensionFilter kernels = makeKernelFilter(*analysis.activityTable);
    const RankStages stages(analysis, request.windows, id);
    ReportJson annotated = ReportJson::array();
    ReportJson unannotated = ReportJson::array();
    for (const GpuStage &stage : stages.findGpuStages())
        (stage.isProjected && stages.isAnnotated() ? unannotated : annotated).push_back(makeGpuStageJson(stage));
    return {
        {"trace", source->path.string()},
        {"rank", rank.number},
        {"sha256", checksum ? ReportJson(*checksum) : ReportJson()},
        {"bytes", source->bytes},
        {"events", source->events},
        {"kernel_count", selectActivities(*analysis.activityTable, request.windows, id, {&kernels, 1}).size()},
        {"gpu_stages", std::move(annotated)},
        {"unannotated_gpu_stages", std::move(unannotated)},
        {"cpu_stages", makeCpuStagesJson(request, rank, stages)},
    };
}

/// The checksums and the list of every host range are costly, and only JSON has them.
ReportJson makeTracesJson(const ReportRequest &request)
{
    const Trace &trace = *request.analysis.trace;
    std::map<std::filesystem::path, std::optional<std::string>> checksums;
    for (const Source &source : trace.sources)
        checksums[source.path];
    tbb::parallel_for_each(checksums, [](auto &entry) { entry.second = computeSha256(entry.first); });
    ReportJson::array_t ranks(trace.ranks.size());
    tbb::parallel_for(std::size_t{0}, ranks.size(), [&](std::size_t index) {
        ranks[index] = makeRankJson(request, static_cast<RankId>(index), checksums);
    });
    return ranks;
}

enum TableIndex { Stages, Kernels, Copies, Operators, Calls, Shapes };

Ns computeSum(const std::vector<NamedTotal> &list)
{
    Ns sum = 0;
    for (const NamedTotal &entry : list)
        sum += entry.total.ns;
    return sum;
}

void addStage(Report &report, int rank, const std::string &label, const GpuStage &stage, const HostActivity &host)
{
    // An annotation whose host range lies before the recording has launched nothing that is known.
    const StageActivities &work =
        stage.launched.kernelTotal.count > 0 || stage.isProjected ? stage.launched : stage.inside;
    const std::size_t index = report.bars.size();
    Bar &bar = report.bars.emplace_back(Bar{.label = label, .target = stage.first});
    for (const NamedTotal &family : work.families)
        bar.parts.push_back({std::string(family.name), family.total.ns});
    bar.parts.insert(
        bar.parts.end(),
        {{"copy", computeSum(work.copies)}, {"memset", computeSum(work.memsets)}, {"graph", computeSum(work.graphs)}});

    const auto addRows = [&](TableIndex table, const std::vector<NamedTotal> &list) {
        for (const NamedTotal &entry : list) {
            ReportTable::Entry row{
                .cells = {cell::Count{double(rank)}, std::string(stage.name), std::string(entry.name)}, .bar = index};
            if (table == Shapes)
                row.cells.emplace_back(std::string(entry.detail));
            if (table == Kernels || table == Copies)
                row.color = entry.detail;
            if (table == Kernels)
                row.target = TilePath{{"stage", std::string(stage.name)}, {"kernel", std::string(entry.name)}};
            row.cells.insert(row.cells.end(), {cell::Count{double(entry.total.count)}, cell::Time{entry.total.ns},
                                               cell::Time{entry.total.mean()}});
            report.tables[table].rows.push_back(std::move(row));
        }
    };
    addRows(Kernels, work.kernels);
    addRows(Kernels, work.graphs);
    addRows(Copies, work.copies);
    addRows(Copies, work.memsets);
    addRows(Operators, host.ops);
    addRows(Calls, host.calls);
    addRows(Shapes, host.shapes);
    report.tables[Stages].rows.push_back(
        {.cells = {std::string(stage.name), cell::Count{double(rank)}, std::string(stage.device),
                   cell::Count{double(work.kernelTotal.count)}, cell::Time{work.kernelTotal.ns},
                   cell::Time{computeSum(work.copies)}, cell::Time{stage.launchedTime}},
         .target = stage.first,
         .bar = index});
}

Report buildStagesReport(const ReportRequest &request)
{
    const Trace &trace = *request.analysis.trace;
    trace.requireTimeline("The stages report");
    if (request.isForJson)
        return {.fields = {{"traces", toJsonCell(makeTracesJson(request))}}};
    const auto details = [](const char *title, std::vector<ReportColumn> columns) {
        columns.insert(columns.begin(), {"Rank", "Stage"});
        columns.insert(columns.end(), {"Count", "Sum", "Mean"});
        return ReportTable{title, std::move(columns), {}, 2};
    };
    Report report{.tables = {{"Stages", {"Stage", "Rank", "Device", "Kernels", "Kernel sum", "Copy sum", "GPU span"}},
                             details("Kernels", {"Kernel"}),
                             details("Copies", {"Copy"}),
                             details("Operators", {"Operator"}),
                             details("CUDA calls", {"Call"}),
                             details("Shapes", {"Operator", "Input shapes"})}};

    std::vector<std::unique_ptr<RankStages>> ranks(trace.ranks.size());
    std::vector<std::vector<std::pair<GpuStage, HostActivity>>> found(ranks.size());
    tbb::parallel_for(std::size_t{0}, ranks.size(), [&](std::size_t index) {
        request.progress.throwIfCancelled();
        ranks[index] = std::make_unique<RankStages>(request.analysis, request.windows, static_cast<RankId>(index));
        std::map<std::string_view, std::vector<TimeRange>> spans;
        const Rank &rank = trace.ranks[static_cast<RankId>(index)];
        for (const SliceRef range : ranks[index]->occurrences())
            spans[rank.type(range).name].push_back(rank.span(range));
        for (GpuStage &stage : ranks[index]->findGpuStages()) {
            HostActivity host = ranks[index]->getHostActivity(mergeSpans(spans[stage.name]));
            found[index].emplace_back(std::move(stage), std::move(host));
        }
    });
    // Each stage's ranks stand together, to be compared.
    absl::flat_hash_map<std::string_view, std::size_t> order;
    std::vector<std::tuple<std::size_t, std::size_t, std::size_t>> sorted;
    for (std::size_t rank = 0; rank < found.size(); ++rank) {
        for (std::size_t index = 0; index < found[rank].size(); ++index)
            sorted.emplace_back(order.try_emplace(found[rank][index].first.name, order.size()).first->second, rank,
                                index);
    }
    std::ranges::sort(sorted);
    for (const auto &[name, rank, index] : sorted) {
        const GpuStage &stage = found[rank][index].first;
        const int number = trace.ranks[static_cast<RankId>(rank)].number;
        const bool hasSeveralGpus = stage.device != found[rank].front().first.device;
        addStage(report, number,
                 std::format("{}{}{}", stage.name, ranks.size() > 1 ? std::format(" · rank {}", number) : "",
                             hasSeveralGpus ? std::format(" · GPU {}", stage.device) : ""),
                 stage, found[rank][index].second);
    }
    report.summary =
        order.empty()
            ? std::vector<std::string>{"No stage launched any GPU work here.",
                                       "Stages are ranges, from record_function or NVTX, that match the stage pattern."}
            : std::vector<std::string>{std::format("{}: the sum of what each launched, from any thread.",
                                                   formatCount(std::ssize(order), "stage")),
                                       "Stages can nest, and so can operators, so neither adds up."};
    return report;
}

} // namespace

const ReportKind stagesReport{
    "stages",
    "Stages",
    "Kernels, copies, operators and calls of each stage, rank by rank",
    "Each rank separately. A GPU stage is its annotations on one device, merged, or else the span of what its host "
    "ranges launched; launched_* also counts work from other threads. Stages can nest. Operators and calls nest, so "
    "their durations do not add up.",
    buildStagesReport,
};

} // namespace warptally
