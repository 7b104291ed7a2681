#include "loaders/io/output_guard.h"

#include "loaders/io/byte_stream.h"
#include "model/base/pattern.h"

#include <format>

namespace warptally {
namespace {

bool mayHoldRecording(const std::filesystem::path &path)
{
    constexpr std::size_t sampleBytes = 4 << 20;
    static const Pattern ownOutput(R"(^(\{\s*"schema":\s*"warptally\.|<\?xml|<svg))");
    static const Pattern traceJson(R"re("(traceEvents|deviceProperties|ph|rocprofiler-sdk-tool)"\s*:)re");
    // The header of a table from nsys, ncu or rocprof.
    static const Pattern profilerTable(
        R"re((?im)(^|[,;\t|])[ "]*((Total Time|Duration) \(\pL+\)|Kernel Name|Start_Timestamp)[ "]*[,;\t|])re");
    Progress progress;
    ByteStream stream(path, progress);
    const std::string_view start = stream.peek(sampleBytes);
    if (stream.isCompressed())
        return true;
    if (start.starts_with("\x89PNG") || ownOutput.matches(start))
        return false;
    return start.contains('\0') || start.starts_with("\x80") || traceJson.matches(start) ||
           profilerTable.matches(start);
}

} // namespace

void requireNotTrace(const std::filesystem::path &path)
{
    std::error_code error;
    if (!std::filesystem::is_regular_file(path, error))
        return;
    try {
        if (!mayHoldRecording(path))
            return;
    } catch (const InputError &cause) {
        throw UsageError(
            std::format("{} is not replaced, since it cannot be checked: {}", path.string(), cause.what()));
    }
    throw UsageError(
        std::format("{} seems to be a trace, and is never replaced; name another output file", path.string()));
}

} // namespace warptally
