#include "model/session/evidence_files.h"

#include "loaders/inductor/wrapper_files.h"
#include "loaders/ncu/ncu_reader.h"
#include "loaders/recipe/recipe_reader.h"
#include "model/attribution/evidence/evidence.h"
#include "model/session/load_trace.h"

#include <absl/container/flat_hash_set.h>

#include <format>

namespace warptally {
namespace {

namespace fs = std::filesystem;

template <typename Content, typename Read>
std::vector<Evidence::File<Content>> readFiles(const Paths &patterns, const std::vector<Evidence::File<Content>> &known,
                                               std::string_view what, Read read)
{
    std::vector<Evidence::File<Content>> files;
    for (const fs::path &path : expandPatterns(patterns)) {
        const auto isIt = [&](const Evidence::File<Content> &file) { return file.path == path; };
        if (std::ranges::any_of(files, isIt))
            continue;
        try {
            const auto found = std::ranges::find_if(known, isIt);
            files.push_back(
                {path, found != known.end() ? found->content : std::make_shared<const Content>(read(path))});
        } catch (const InputError &error) {
            const std::string_view cause = error.what();
            throw UsageError(!cause.contains(path.string())
                                 ? std::format("cannot use {} as {}: {}", path.string(), what, cause)
                                 : std::format("cannot use {}: {}", what, cause));
        }
    }
    return files;
}

std::vector<Evidence::File<Trace>>
readEagerFiles(const Paths &patterns, const std::vector<Evidence::File<Trace>> &known, const Progress &progress)
{
    return readFiles(patterns, known, "an eager trace", [&](const fs::path &path) {
        progress.throwIfCancelled();
        Progress fileProgress;
        return loadTrace({path}, fileProgress);
    });
}

/// The stems of the kernels' files that exist on this machine, by the cache that holds them.
std::map<fs::path, std::set<std::string>> findKernelFiles(const Trace &trace)
{
    absl::flat_hash_set<std::string> named;
    for (const Rank &rank : trace.ranks) {
        IdVector<TypeId, bool> isTriton;
        for (const SliceType &type : rank.types)
            isTriton.add(type.kind == SliceKind::Operator && type.name.starts_with("triton_"));
        if (std::ranges::count(isTriton, true) == 0)
            continue;
        absl::flat_hash_set<ArgumentTemplateId> templates;
        for (const TrackId id : rank.tracks.ids()) {
            const Track &track = rank.tracks[id];
            for (Row row = 0; track.kind == SliceKind::Operator && row < track.size(); ++row) {
                if (isTriton[track.type[row]] && templates.insert(track.argumentTemplate[row]).second)
                    named.insert(formatJsonForDisplay(rank.argument({id, row}, "kernel_file")));
            }
        }
    }
    // A cache keeps each file in a directory named for two letters of its hash.
    std::map<fs::path, std::set<std::string>> caches;
    for (const fs::path file : named) {
        const fs::path directory = file.parent_path();
        if (std::error_code error;
            file.is_absolute() && directory.filename().native().size() == 2 && fs::is_regular_file(file, error))
            caches[directory.parent_path()].insert(file.stem());
    }
    return caches;
}

/// Null if it holds nothing, so that a recipe without evidence stays equal to itself.
std::shared_ptr<const Evidence> shared(Evidence evidence)
{
    const bool isEmpty = evidence.inductor.empty() && evidence.foundInductor.empty() && evidence.eager.empty() &&
                         evidence.foundEager.empty() && evidence.ncu.empty();
    return isEmpty ? nullptr : std::make_shared<const Evidence>(std::move(evidence));
}

} // namespace

void loadEvidence(Recipe &recipe, const Progress &progress)
{
    const Evidence known = recipe.evidence ? *recipe.evidence : Evidence();
    const EvidenceFiles &files = recipe.evidenceFiles;
    Evidence evidence{
        .inductor = readFiles(files.inductor, known.inductor, "Inductor's code",
                              [&](const fs::path &path) { return readWrappers(path, progress); }),
        .foundInductor = known.foundInductor,
        .eager = readEagerFiles(files.eager, known.eager, progress),
        .foundEager = known.foundEager,
        .ncu = readFiles(files.ncu, known.ncu, "Nsight Compute cards",
                         [&](const fs::path &path) { return readNcuProfiles(path, progress); }),
    };
    recipe.evidence = shared(std::move(evidence));
}

void findEvidence(Recipe &recipe, const Trace &trace)
{
    Evidence evidence = recipe.evidence ? *recipe.evidence : Evidence();
    evidence.foundEager = readEagerFiles(trace.graphCaptureFiles, evidence.foundEager, {});
    evidence.foundInductor.clear();
    for (const auto &[cache, kernels] : findKernelFiles(trace))
        evidence.foundInductor.push_back(
            {cache, std::make_shared<const std::vector<Wrapper>>(findInCache(cache, kernels))});
    recipe.evidence = shared(std::move(evidence));
}

Paths EvidenceFiles::*selectEvidenceList(const fs::path &path)
{
    return looksLikeNcuProfiles(path) ? &EvidenceFiles::ncu
           : looksLikeWrappers(path)  ? &EvidenceFiles::inductor
                                      : &EvidenceFiles::eager;
}

} // namespace warptally
