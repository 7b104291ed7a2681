#include "capture/client/wrapper_index.h"

#include "loaders/inductor/wrapper_files.h"
#include "loaders/inductor/wrapper_parser.h"

namespace warptally::capture {

const CallSite *WrapperIndex::findCallSite(std::string_view file, std::string_view function, std::size_t line)
{
    if (function != "call" && !function.starts_with("partition_"))
        return nullptr;
    const auto [entry, isNew] = m_sitesByFile.try_emplace(std::string(file));
    std::map<std::size_t, CallSite> &sites = entry->second;
    try {
        // A user's own function may be named `call` too.
        const bool isWrapper = isNew && std::filesystem::is_regular_file(file) && looksLikeWrappers(file);
        const std::string text = isWrapper ? readOptionalText(file) : "";
        for (Wrapper &wrapper : text.contains("torch._inductor") ? parseWrappers(text) : std::vector<Wrapper>()) {
            for (CallSite &site : wrapper.sites)
                sites[site.lastLine] = std::move(site);
        }
    } catch (const std::runtime_error &) {
        sites.clear();
    }
    const auto site = sites.lower_bound(line);
    return site != sites.end() && site->second.firstLine <= line ? &site->second : nullptr;
}

} // namespace warptally::capture
