// The agent is the program's NVTX implementation. CUPTI's would lose the ranges that were opened before a window.

#include "capture/agent/guarded.h"
#include "capture/agent/ranges.h"
#include "capture/agent/utf8.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <bit>
#include <initializer_list>

namespace warptally::agent {
namespace {

/// Converts without the locale, which is the program's to set.
std::string toUtf8(const wchar_t *wide)
{
    std::string text;
    for (; wide && *wide; ++wide)
        appendUtf8(text, std::bit_cast<std::uint32_t>(*wide));
    return text;
}

/// The text of any of NVTX's forms of message.
class Message
{
public:
    explicit Message(const char *text) : m_text(text ? text : "") {}
    explicit Message(const wchar_t *text) : m_converted(toUtf8(text)), m_text(m_converted) {}
    explicit Message(const nvtxEventAttributes_t *event)
    {
        if (!event)
            return;
        if (event->messageType == NVTX_MESSAGE_TYPE_ASCII && event->message.ascii)
            m_text = event->message.ascii;
        else if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE)
            m_text = m_converted = toUtf8(event->message.unicode);
        else if (event->messageType == NVTX_MESSAGE_TYPE_REGISTERED && event->message.registered)
            m_text = *reinterpret_cast<const std::string *>(event->message.registered);
    }
    Message(const Message &) = delete;

    [[nodiscard]] std::string_view text() const { return m_text; }

private:
    std::string m_converted;
    std::string_view m_text;
};

ranges::Domain getDomain(nvtxDomainHandle_t handle)
{
    return reinterpret_cast<ranges::Domain>(handle);
}

using Event = const nvtxEventAttributes_t *;

template <typename Form>
int push(nvtxDomainHandle_t domain, Form message)
{
    return guarded([&] { return ranges::push(getDomain(domain), Message(message).text()); });
}

int pop(nvtxDomainHandle_t domain)
{
    return guarded([&] { return ranges::pop(getDomain(domain)); });
}

template <typename Form>
nvtxRangeId_t start(nvtxDomainHandle_t domain, Form message)
{
    return static_cast<nvtxRangeId_t>(
        guarded([&] { return ranges::start(getDomain(domain), Message(message).text()); }));
}

void end(nvtxDomainHandle_t, nvtxRangeId_t id)
{
    guarded([&] { ranges::end(wire::RangeId{id}); });
}

template <typename Form>
void mark(nvtxDomainHandle_t domain, Form message)
{
    guarded([&] { ranges::mark(getDomain(domain), Message(message).text()); });
}

template <typename Form>
void nameThread(std::uint32_t thread, Form name)
{
    guarded([&] { ranges::nameThread(thread, Message(name).text()); });
}

/// Domains and registered strings are both handles to a kept text.
template <typename Form>
const std::string *keep(Form text)
{
    return guarded([&] { return ranges::keep(Message(text).text()); });
}

template <typename Form>
const std::string *registerString(nvtxDomainHandle_t, Form text)
{
    return keep(text);
}

template <auto function, typename Argument>
auto isInDefaultDomain(Argument argument)
{
    return function(nullptr, argument);
}

int popInDefaultDomain()
{
    return pop(nullptr);
}

struct Entry {
    template <typename Function>
    Entry(unsigned callbackId, Function *implementation)
        : id(callbackId), function(reinterpret_cast<NvtxFunctionPointer>(implementation))
    {
    }

    unsigned id;
    NvtxFunctionPointer function;
};

void fill(const NvtxExportTableCallbacks &callbacks, NvtxCallbackModule module, std::initializer_list<Entry> entries)
{
    NvtxFunctionTable table = nullptr;
    unsigned lastId = 0;
    if (!callbacks.GetModuleFunctionTable(module, &table, &lastId) || !table)
        return;
    for (const Entry &entry : entries) {
        if (entry.id <= lastId && table[entry.id])
            *table[entry.id] = entry.function;
    }
}

void fillTables(const NvtxExportTableCallbacks &callbacks)
{
    using Narrow = const char *;
    using Wide = const wchar_t *;
    fill(callbacks, NVTX_CB_MODULE_CORE,
         {
             {NVTX_CBID_CORE_MarkEx, &isInDefaultDomain<&mark<Event>, Event>},
             {NVTX_CBID_CORE_MarkA, &isInDefaultDomain<&mark<Narrow>, Narrow>},
             {NVTX_CBID_CORE_MarkW, &isInDefaultDomain<&mark<Wide>, Wide>},
             {NVTX_CBID_CORE_RangeStartEx, &isInDefaultDomain<&start<Event>, Event>},
             {NVTX_CBID_CORE_RangeStartA, &isInDefaultDomain<&start<Narrow>, Narrow>},
             {NVTX_CBID_CORE_RangeStartW, &isInDefaultDomain<&start<Wide>, Wide>},
             {NVTX_CBID_CORE_RangeEnd, &isInDefaultDomain<&end, nvtxRangeId_t>},
             {NVTX_CBID_CORE_RangePushEx, &isInDefaultDomain<&push<Event>, Event>},
             {NVTX_CBID_CORE_RangePushA, &isInDefaultDomain<&push<Narrow>, Narrow>},
             {NVTX_CBID_CORE_RangePushW, &isInDefaultDomain<&push<Wide>, Wide>},
             {NVTX_CBID_CORE_RangePop, &popInDefaultDomain},
             {NVTX_CBID_CORE_NameOsThreadA, &nameThread<Narrow>},
             {NVTX_CBID_CORE_NameOsThreadW, &nameThread<Wide>},
         });
    fill(callbacks, NVTX_CB_MODULE_CORE2,
         {
             {NVTX_CBID_CORE2_DomainMarkEx, &mark<Event>},
             {NVTX_CBID_CORE2_DomainRangeStartEx, &start<Event>},
             {NVTX_CBID_CORE2_DomainRangeEnd, &end},
             {NVTX_CBID_CORE2_DomainRangePushEx, &push<Event>},
             {NVTX_CBID_CORE2_DomainRangePop, &pop},
             {NVTX_CBID_CORE2_DomainRegisterStringA, &registerString<Narrow>},
             {NVTX_CBID_CORE2_DomainRegisterStringW, &registerString<Wide>},
             {NVTX_CBID_CORE2_DomainCreateA, &keep<Narrow>},
             {NVTX_CBID_CORE2_DomainCreateW, &keep<Wide>},
         });
}

} // namespace
} // namespace warptally::agent

/// Runs once for each library that uses NVTX, maybe before CUDA starts. A call to NVTX from here would never return.
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t getExportTable)
{
    if (const auto *callbacks = static_cast<const NvtxExportTableCallbacks *>(getExportTable(NVTX_ETID_CALLBACKS)))
        warptally::agent::fillTables(*callbacks);
    return 1;
}
