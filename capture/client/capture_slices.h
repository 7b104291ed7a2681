#pragma once

#include "capture/client/rank_capture.h"
#include "model/trace/slice_inserter.h"

#include <absl/container/inlined_vector.h>

namespace warptally::capture {

/// The records of a capture as slices. The JSON file and the live view are both made from these.
struct CaptureSlices {
    enum class RecordType { Range, Mark, Call, Activity };

    /// What many slices share.
    struct Template {
        RecordType recordType{};
        std::string pid;
        std::string tid;
        std::string_view category;
        std::string_view name;
        ArgumentTemplate arguments;
    };

    struct Slice {
        std::uint32_t templateIndex = 0;
        /// An activity that CUPTI could not time starts at 0.
        TimeRange span;
        CorrelationId correlation = CorrelationId::None;
        /// For the placeholders of the template's arguments.
        absl::InlinedVector<std::int64_t, 3> values;
    };

    std::vector<Template> templates;
    /// Modules, Python frames, ranges, marks, calls and activities, in that order.
    std::vector<Slice> slices;
};

/// The result points into the texts of `window`.
CaptureSlices convertRecords(const RankCapture &window, const WindowEvents &events);

} // namespace warptally::capture
