#include "loaders/inductor/wrapper_files.h"

#include "loaders/inductor/provenance.h"
#include "loaders/inductor/wrapper_parser.h"
#include "loaders/io/byte_stream.h"
#include "model/base/pattern.h"

#include <tbb/parallel_for.h>

#include <format>

namespace warptally {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t maxTextLength = 256 << 20;

/// Stops once it has more than `maximum` bytes.
std::string readText(const fs::path &path, std::size_t maximum)
{
    Progress unwatched;
    ByteStream stream(path, unwatched);
    std::string text;
    for (std::array<char, 1 << 16> chunk; text.size() <= maximum;) {
        const std::size_t size = stream.read(chunk);
        text.append(chunk.data(), size);
        if (size < chunk.size())
            break;
    }
    if (!stream.errorMessage().empty())
        throw InputError(stream.errorMessage());
    return text;
}

std::vector<Wrapper> readWrapperFile(const fs::path &path)
{
    const std::string text = readText(path, maxTextLength);
    if (text.size() > maxTextLength)
        throw InputError(std::format("it is past the limit of {} MiB for Inductor's code", maxTextLength >> 20));
    if (isStructuredLog(text))
        return parseStructuredLog(text);
    // Most files in a cache are single kernels.
    if (!text.contains("def call(") && !text.contains("def partition_"))
        return {};
    std::vector<Wrapper> wrappers = parseWrappers(text);
    if (path.filename() == "output_code.py")
        applyDebugDirectory(path.parent_path(), wrappers);
    return wrappers;
}

std::vector<fs::path> listCodeFiles(const fs::path &directory, int maxDepth)
{
    std::vector<fs::path> files;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(directory, fs::directory_options::skip_permission_denied, error), end;
         entry != end; entry.increment(error)) {
        if (entry.depth() >= maxDepth)
            entry.disable_recursion_pending();
        const bool isLog = entry->path().filename().native().starts_with("dedicated_log_torch_trace");
        if (std::error_code ignored; (isLog || entry->path().extension() == ".py") && entry->is_regular_file(ignored))
            files.push_back(entry->path());
    }
    std::ranges::sort(files);
    return files;
}

/// A cache is in use while it is read, so a file that cannot be read is passed over.
std::vector<Wrapper> readAll(const std::vector<fs::path> &files, const Progress &progress)
{
    std::vector<std::vector<Wrapper>> found(files.size());
    tbb::parallel_for(std::size_t{0}, files.size(), [&](std::size_t index) {
        progress.throwIfCancelled();
        try {
            found[index] = readWrapperFile(files[index]);
        } catch (const InputError &) {
            found[index].clear();
        }
    });
    // vLLM keeps Dynamo's graph in its cache, and one run's ranks have equal ones.
    std::set<std::string> graphs;
    for (const fs::path &file : files) {
        if (file.filename() == "computation_graph.py")
            graphs.insert(readOptionalText(file));
    }
    const NodeOrigins nodes = graphs.size() == 1 ? parseFxGraph(*graphs.begin()) : NodeOrigins();
    std::vector<Wrapper> wrappers;
    for (std::vector<Wrapper> &some : found)
        std::ranges::move(some, std::back_inserter(wrappers));
    applyNodeOrigins(nodes, wrappers);
    return wrappers;
}

constexpr int maxWrapperDepth = 6;

} // namespace

std::string readOptionalText(const fs::path &path)
{
    std::error_code error;
    return fs::is_regular_file(path, error) ? readText(path, maxTextLength) : std::string();
}

std::vector<Wrapper> readWrappers(const fs::path &path, const Progress &progress)
{
    std::error_code error;
    std::vector<Wrapper> wrappers =
        fs::is_directory(path, error) ? readAll(listCodeFiles(path, maxWrapperDepth), progress) : readWrapperFile(path);
    if (wrappers.empty())
        throw InputError(
            "it holds no wrapper of Inductor's, which has a function `call(args)`. Run with "
            "TORCH_COMPILE_DEBUG=1, and name the directory torch_compile_debug or an output_code.py in it");
    return wrappers;
}

bool looksLikeWrappers(const fs::path &path)
{
    if (std::error_code error; fs::is_directory(path, error)) {
        const std::vector<fs::path> files = listCodeFiles(path, maxWrapperDepth);
        return std::ranges::any_of(files, [](const fs::path &file) { return looksLikeWrappers(file); });
    }
    static const Pattern wrapperLine(
        R"(\[__output_code\]|(?m)^(\w+ = async_compile\.|async_compile = |def (call|partition_\d+)\())");
    try {
        const std::string text = readText(path, 0);
        return isStructuredLog(text) || wrapperLine.matches(text);
    } catch (const InputError &) {
        return false;
    }
}

std::vector<Wrapper> findInCache(const fs::path &cache, const std::set<std::string> &kernels)
{
    std::vector<Wrapper> wrappers = readAll(listCodeFiles(cache, 1), Progress());
    std::erase_if(wrappers, [&](const Wrapper &wrapper) {
        return std::ranges::none_of(wrapper.sites, [&](const CallSite &site) {
            return !site.kernels.empty() && (site.kernelHash.empty() || kernels.contains(site.kernelHash));
        });
    });
    return wrappers;
}

} // namespace warptally
