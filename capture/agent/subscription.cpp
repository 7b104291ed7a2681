#include "capture/agent/subscription.h"

#include "capture/agent/guarded.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace warptally::agent {
namespace {

// CUPTI_CB_DOMAIN_STATE and what goes with it, which the headers of early CUDA 12 lack.
constexpr auto stateDomain = static_cast<CUpti_CallbackDomain>(6);
constexpr CUpti_CallbackId fatalErrorId = 1;
struct StateNotification {
    CUptiResult result;
    const char *message;
};

thread_local int instantiateDepth = 0;

bool startsGpuWork(std::string_view function)
{
    return function.starts_with("cudaLaunch") || function.starts_with("cuLaunch") ||
           function.ends_with("GraphLaunch") || function.starts_with("cudaMemcpy") ||
           function.starts_with("cuMemcpy") || function.starts_with("cudaMemset") || function.starts_with("cuMemset");
}

} // namespace

Subscription::Subscription(const Cupti &cupti, Lineage &lineage, StackSampler *sampler)
    : m_cupti(cupti), m_lineage(lineage), m_sampler(sampler)
{
    // By name, so that the variants of releases newer than our headers are found too.
    for (CUpti_CallbackId id = 1; id < Cupti::functionIdLimit; ++id) {
        const std::string name = m_cupti.getFunctionName(CUPTI_CB_DOMAIN_DRIVER_API, id);
        m_instantiateCalls[id] = name.starts_with("cuGraphInstantiate");
        m_updateCalls[id] = name == "cuGraphExecUpdate";
        for (const CUpti_CallbackDomain domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
            if (m_sampler && startsGpuWork(m_cupti.getFunctionName(domain, id)))
                m_launchCalls.emplace_back(domain, id);
        }
    }
}

void Subscription::acquire()
{
    if (m_handle)
        return;
    std::array<char, 256> holder{};
    Cupti::SubscriberNames names{sizeof names, "Warptally", holder.data(), holder.size() - 1};
    CUpti_SubscriberHandle handle = nullptr;
    const CUptiResult result = m_cupti.subscribeByName ? m_cupti.subscribeByName(&handle, dispatch, this, &names)
                                                       : m_cupti.subscribe(&handle, dispatch, this);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
        throw std::runtime_error("another profiler holds CUPTI" +
                                 (holder[0] ? " (" + std::string(holder.data()) + ")" : std::string()) +
                                 ". It takes one at a time: run without torch.profiler, Nsight or cuda-gdb");
    }
    m_cupti.check(result, "start");
    m_handle = handle;

    for (const CUpti_CallbackId id : {CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                                      CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING})
        m_cupti.enableCallback(1, m_handle, CUPTI_CB_DOMAIN_RESOURCE, id);
    for (CUpti_CallbackId id = 1; id < Cupti::functionIdLimit; ++id) {
        if (m_instantiateCalls[id] || m_updateCalls[id])
            m_cupti.enableCallback(1, m_handle, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
    m_cupti.enableCallback(1, m_handle, stateDomain, fatalErrorId);
}

void Subscription::release()
{
    if (m_handle)
        m_cupti.unsubscribe(std::exchange(m_handle, nullptr));
}

void Subscription::setSamplesLaunches(bool isEnabled) const
{
    for (const auto &[domain, id] : m_launchCalls)
        m_cupti.enableCallback(isEnabled ? 1 : 0, m_handle, domain, id);
}

std::string Subscription::fatalError() const
{
    const std::lock_guard lock(m_errorMutex);
    return m_fatalError;
}

void Subscription::dispatch(void *self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (!data || ranges::isAbandoned())
        return;
    guarded([&] {
        auto &subscription = *static_cast<Subscription *>(self);
        if (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
            subscription.onApiCall(domain, id, *static_cast<const CUpti_CallbackData *>(data));
        } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
            if (const void *graph = static_cast<const CUpti_ResourceData *>(data)->resourceDescriptor)
                subscription.onGraphNode(id, *static_cast<const CUpti_GraphData *>(graph));
        } else if (domain == stateDomain && id == fatalErrorId) {
            subscription.onFatalError(data);
        }
    });
}

void Subscription::onApiCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData &call)
{
    const bool enters = call.callbackSite == CUPTI_API_ENTER;
    const bool isDriverCall = domain == CUPTI_CB_DOMAIN_DRIVER_API;
    if (isDriverCall && m_instantiateCalls.test(id)) {
        instantiateDepth = std::max(0, instantiateDepth + (enters ? 1 : -1));
    } else if (isDriverCall && m_updateCalls.test(id)) {
        if (enters || *static_cast<const CUresult *>(call.functionReturnValue) != 0)
            return;
        std::uint32_t graph = 0;
        // The executable graph is the first parameter of every variant.
        if (m_cupti.getGraphExecId)
            m_cupti.getGraphExecId(*static_cast<const CUgraphExec *>(call.functionParams), &graph);
        m_lineage.graphUpdated(graph);
    } else if (m_sampler && enters) {
        m_sampler->recordLaunch(call.correlationId);
    }
}

void Subscription::onGraphNode(CUpti_CallbackId id, const CUpti_GraphData &graph)
{
    // Instantiating makes nodes too; they take their original's ranges when they are reported as clones.
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED && instantiateDepth == 0) {
        ranges::Stacks stacks = ranges::openNow();
        stacks.python = m_sampler ? m_sampler->sample() : wire::StackId::None;
        m_lineage.nodeCreated(getId(graph.node), std::move(stacks));
    } else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
        m_lineage.nodeCloned(getId(graph.originalNode), getId(graph.node));
    } else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING) {
        m_lineage.nodeDestroyed(getId(graph.node));
    }
}

void Subscription::onFatalError(const void *data)
{
    const auto &notification = *static_cast<const StateNotification *>(data);
    const std::lock_guard lock(m_errorMutex);
    m_fatalError = "CUPTI shut down after error " + std::to_string(notification.result);
    if (notification.message)
        m_fatalError.append(": ").append(notification.message);
}

wire::NodeId Subscription::getId(CUgraphNode node) const
{
    std::uint64_t id = 0;
    m_cupti.getGraphNodeId(node, &id);
    return wire::NodeId{id};
}

} // namespace warptally::agent
