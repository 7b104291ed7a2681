#pragma once

#include "model/base/output_file.h"
#include "model/base/text.h"
#include "model/base/time.h"

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <memory>
#include <string>

struct z_stream_s;

namespace warptally {

/// The members of an object, without its braces.
std::string getMembers(const nlohmann::ordered_json &object);

/// Writes gzipped trace-event JSON in PyTorch's dialect. The file appears at `finish`, and replaces none.
class TraceWriter
{
public:
    /// A process and thread, each as JSON: a number, or a quoted name.
    struct ThreadKey {
        std::string pid;
        std::string tid;
    };

    /// `header` holds the root object's members that precede the events, as JSON without the braces.
    /// Times are written relative to `base`.
    TraceWriter(const std::filesystem::path &path, std::string_view header, Ns base);
    ~TraceWriter();

    /// `args` is a JSON object, or empty.
    void slice(const ThreadKey &thread, std::string_view category, std::string_view name, TimeRange span,
               std::string_view args);
    void instant(const ThreadKey &thread, std::string_view category, std::string_view name, Ns time,
                 std::string_view args);
    void counter(const ThreadKey &thread, std::string_view name, Ns time, std::string_view args);
    void flowStart(const ThreadKey &thread, std::string_view category, std::int64_t id, Ns time);
    void flowEnd(const ThreadKey &thread, std::string_view category, std::int64_t id, Ns time);
    void nameProcess(const ThreadKey &thread, std::string_view name);
    void nameThread(const ThreadKey &thread, std::string_view name);

    /// `trailer` holds the members that follow the events, in the form of `header`.
    void finish(std::string_view trailer = {});

private:
    void open(char phase, const ThreadKey &thread, std::string_view category, std::string_view name, Ns time);
    void close(std::string_view args);
    void compress(int flush);

    OutputFile m_file;
    std::unique_ptr<z_stream_s> m_zlib;
    std::string m_text;
    Ns m_base;
    bool m_hasEvents = false;
};

} // namespace warptally
