#include "capture/agent/cupti_library.h"

#include "capture/agent/cupti_search.h"
#include "capture/agent/symbols.h"
#include "capture/agent/wire.h"

#include <cstdlib>
#include <stdexcept>
#include <vector>

namespace warptally::agent {
Cupti Cupti::open()
{
    void *library = openCuptiLibrary();
    const auto require = [library](const char *name, auto &function) {
        if (!findSymbol(library, name, function))
            throw std::runtime_error(std::string("this CUPTI has no ") + name + "; CUDA 12 or 13 is needed");
    };
    Cupti cupti{};
    decltype(&cuptiGetVersion) getVersion = nullptr;
    require("cuptiGetVersion", getVersion);
    getVersion(&cupti.version);
    // CUDA 12.0 and 12.1 answer 18 or 19; from 13.0 the form is MMmmpp. Other releases lay records out differently.
    if (cupti.version < 18 || cupti.version >= 140000)
        throw std::runtime_error("CUPTI version " + std::to_string(cupti.version) + " is not of CUDA 12 or 13");

    require("cuptiGetResultString", cupti.getResultString);
    require("cuptiGetCallbackName", cupti.getCallbackName);
    require("cuptiSubscribe", cupti.subscribe);
    require("cuptiUnsubscribe", cupti.unsubscribe);
    require("cuptiEnableCallback", cupti.enableCallback);
    require("cuptiGetGraphNodeId", cupti.getGraphNodeId);
    require("cuptiGetThreadIdType", cupti.getThreadIdType);
    require("cuptiSetThreadIdType", cupti.setThreadIdType);
    require("cuptiActivityRegisterCallbacks", cupti.registerBufferCallbacks);
    require("cuptiActivityRegisterTimestampCallback", cupti.registerTimestampCallback);
    require("cuptiActivityGetAttribute", cupti.getAttribute);
    require("cuptiActivitySetAttribute", cupti.setAttribute);
    require("cuptiActivityEnable", cupti.enable);
    require("cuptiActivityDisable", cupti.disable);
    require("cuptiActivityFlushAll", cupti.flushAll);
    require("cuptiActivityGetNextRecord", cupti.getNextRecord);
    require("cuptiActivityGetNumDroppedRecords", cupti.getDroppedRecords);
    findSymbol(library, "cuptiSubscribe_v2", cupti.subscribeByName);
    findSymbol(library, "cuptiGetGraphExecId", cupti.getGraphExecId);
    findSymbol(library, "cuptiActivityEnableRuntimeApi", cupti.enableRuntimeFunction);
    findSymbol(library, "cuptiActivityEnableDriverApi", cupti.enableDriverFunction);
    return cupti;
}

void Cupti::check(CUptiResult result, const char *what) const
{
    if (result == CUPTI_SUCCESS)
        return;
    const char *name = nullptr;
    getResultString(result, &name);
    std::string message =
        std::string("CUPTI cannot ") + what + ": " + (name ? name : "error") + " (" + std::to_string(result) + ")";
    if (result == CUPTI_ERROR_NOT_INITIALIZED)
        message += ". The NVIDIA driver may be older than CUPTI " + std::to_string(version);
    else if (result == CUPTI_ERROR_UNKNOWN)
        message += ". There may be no working NVIDIA driver or GPU";
    throw std::runtime_error(message);
}

std::string Cupti::getFunctionName(CUpti_CallbackDomain domain, CUpti_CallbackId id) const
{
    const char *found = nullptr;
    if (getCallbackName(domain, id, &found) != CUPTI_SUCCESS || !found)
        return {};
    // CUDA 13 turns <<<...>>> into __cudaLaunchKernel_v13000. No function has an underscore in its own name.
    const std::string_view name = found + std::strspn(found, "_");
    return std::string(name.substr(0, name.find('_')));
}

} // namespace warptally::agent
