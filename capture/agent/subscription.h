#pragma once

#include "capture/agent/cupti_library.h"
#include "capture/agent/lineage.h"
#include "capture/agent/stack_sampler.h"

#include <bitset>

namespace warptally::agent {

/// Our registration as CUPTI's one subscriber, and the callbacks that come with it. A callback may still be running
/// after `release`, so the object must never be destroyed.
class Subscription
{
public:
    /// `sampler` is null if there are no stacks.
    Subscription(const Cupti &cupti, Lineage &lineage, StackSampler *sampler);

    /// Does nothing if it is held already. Throws std::runtime_error, which names any other holder.
    void acquire();
    void release();
    /// Whether each launch, copy and memset has its Python stack sampled.
    void setSamplesLaunches(bool isEnabled) const;
    [[nodiscard]] const StackSampler *getSampler() const { return m_sampler; }

    /// Why CUPTI has shut itself down; empty while it works.
    [[nodiscard]] std::string fatalError() const;

private:
    static void CUPTIAPI dispatch(void *self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
    void onApiCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData &call);
    void onGraphNode(CUpti_CallbackId id, const CUpti_GraphData &graph);
    void onFatalError(const void *data);
    [[nodiscard]] wire::NodeId getId(CUgraphNode node) const;

    const Cupti &m_cupti;
    Lineage &m_lineage;
    StackSampler *m_sampler;
    CUpti_SubscriberHandle m_handle = nullptr;
    std::bitset<Cupti::functionIdLimit> m_instantiateCalls;
    std::bitset<Cupti::functionIdLimit> m_updateCalls;
    std::vector<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> m_launchCalls;
    mutable std::mutex m_errorMutex;
    std::string m_fatalError;
};

} // namespace warptally::agent
