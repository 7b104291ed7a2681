#pragma once

#include <cupti_activity.h>
#include <cupti_version.h>

#include <cstdint>
#include <string>

namespace warptally::agent {

/// CUPTI's functions, found at run time. The library is never closed.
struct Cupti {
    /// Throws std::runtime_error, which says where it looked.
    static Cupti open();

    /// Throws std::runtime_error unless `result` is success.
    void check(CUptiResult result, const char *what) const;

    /// The name of a runtime or driver function, without `_v7000`, `_ptsz` and the like. Empty for an unknown id.
    [[nodiscard]] std::string getFunctionName(CUpti_CallbackDomain domain, CUpti_CallbackId id) const;

    /// CUpti_SubscriberParams, which headers before CUDA 13 lack.
    struct SubscriberNames {
        std::size_t structSize;
        const char *subscriberName;
        char *holder;
        std::size_t holderSize;
    };

    /// More than the runtime or the driver has functions.
    static constexpr CUpti_CallbackId functionIdLimit = 2048;

    std::uint32_t version = 0;

    decltype(&cuptiGetResultString) getResultString;
    decltype(&cuptiGetCallbackName) getCallbackName;
    decltype(&cuptiSubscribe) subscribe;
    decltype(&cuptiUnsubscribe) unsubscribe;
    decltype(&cuptiEnableCallback) enableCallback;
    decltype(&cuptiGetGraphNodeId) getGraphNodeId;
    decltype(&cuptiGetThreadIdType) getThreadIdType;
    decltype(&cuptiSetThreadIdType) setThreadIdType;
    decltype(&cuptiActivityRegisterCallbacks) registerBufferCallbacks;
    decltype(&cuptiActivityRegisterTimestampCallback) registerTimestampCallback;
    decltype(&cuptiActivityGetAttribute) getAttribute;
    decltype(&cuptiActivitySetAttribute) setAttribute;
    decltype(&cuptiActivityEnable) enable;
    decltype(&cuptiActivityDisable) disable;
    decltype(&cuptiActivityFlushAll) flushAll;
    decltype(&cuptiActivityGetNextRecord) getNextRecord;
    decltype(&cuptiActivityGetNumDroppedRecords) getDroppedRecords;

    // Null in older releases.
    CUptiResult (*subscribeByName)(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *, SubscriberNames *);
    CUptiResult (*getGraphExecId)(CUgraphExec, std::uint32_t *);
    CUptiResult (*enableRuntimeFunction)(CUpti_CallbackId, std::uint8_t);
    CUptiResult (*enableDriverFunction)(CUpti_CallbackId, std::uint8_t);
};

} // namespace warptally::agent
