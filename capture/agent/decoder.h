#pragma once

#include "capture/agent/cupti_library.h"
#include "capture/agent/lineage.h"
#include "capture/agent/stack_sampler.h"

#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>

namespace warptally::agent {

/// Whether a runtime or driver function only reads a setting. PyTorch calls several for each launch, and recording
/// them would cost more than the launches do.
bool isBookkeeping(std::string_view function);

/// Turns CUPTI's records into the spool's, for one window.
class Decoder
{
public:
    /// `sampler` is null if there are no stacks.
    Decoder(const Cupti &cupti, const Lineage &lineage, const StackSampler *sampler, std::string &log);

    /// Returns false if the buffer could not be read to its end.
    bool decode(std::span<std::uint8_t> buffer);

    /// Launches that begin from `time` on no longer count for `awaitsActivity`.
    void ignoreLaunchesFrom(wire::Time time) { m_launchLimit = time; }
    /// Whether the GPU has yet to reach the latest launch that was seen.
    [[nodiscard]] bool awaitsActivity() const { return m_latestRun < m_latestLaunch; }
    /// Logs the names, new or changed, of the modules in the logged stacks.
    void addModuleNames();
    [[nodiscard]] bool awaitsModuleNames() const { return m_sampler && m_sampler->getModules().hasUnresolvedModules(); }

private:
    struct Function {
        wire::TextId name;
        wire::Call::Effect effect;
        bool isBookkeeping;
    };
    struct TextHash : std::hash<std::string_view> {
        using is_transparent = void;
    };

    void addKernel(const CUpti_ActivityKernel9 &kernel);
    template <typename Record>
    void addCopy(const Record &copy);
    void addMemset(const CUpti_ActivityMemset4 &memset);
    template <typename Record>
    void addActivity(const Record &record, wire::Activity activity);
    void addCall(const CUpti_ActivityAPI &call, wire::Call::Api api);
    void addOrigin(wire::NodeId node, std::uint32_t graph);
    /// Logs its frames, and returns `stack`.
    wire::StackId addStack(wire::StackId stack);
    const Function &function(wire::Call::Api api, CUpti_CallbackId id);
    wire::TextId intern(std::string_view text);

    const Cupti &m_cupti;
    const Lineage &m_lineage;
    const StackSampler *m_sampler;
    std::string &m_log;
    std::unordered_map<std::string, wire::TextId, TextHash, std::equal_to<>> m_texts;
    std::map<std::pair<wire::Call::Api, CUpti_CallbackId>, Function> m_functions;
    std::unordered_set<wire::NodeId> m_nodesSeen;
    std::unordered_set<std::uint32_t> m_devicesSeen;
    std::unordered_set<wire::StackId> m_loggedFrames;
    std::unordered_map<wire::ModuleId, std::string> m_loggedModuleNames;
    /// The registry's version of the names and the number of modules, when names were last logged.
    std::pair<std::uint64_t, std::size_t> m_loggedNameState;
    wire::Time m_launchLimit = INT64_MAX;
    // Correlation ids, which rise with time.
    std::uint32_t m_latestLaunch = 0;
    std::uint32_t m_latestRun = 0;
};

} // namespace warptally::agent
