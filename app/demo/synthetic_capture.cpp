#include "app/demo/synthetic_capture.h"

#include "app/demo/transformer.h"
#include "loaders/io/kineto.h"
#include "loaders/json/trace_writer.h"

#include <tbb/parallel_for.h>

#include <format>
#include <map>
#include <random>

namespace warptally::demo {
namespace {

constexpr Ns clockBase = 1'767'225'600 * second;
constexpr int computeStream = 7;
constexpr int communicationStream = 20;

/// Plays one rank's training run, and writes what PyTorch's profiler would have seen.
class RankPlayer
{
public:
    RankPlayer(const std::filesystem::path &directory, CaptureShape shape, int rank)
        : m_shape(shape), m_rank(rank), m_pid(std::to_string(4100 + rank)), m_thread{m_pid, m_pid}, m_jitter(rank + 1),
          m_writer(directory / std::format("rank{}.trace.json.gz", rank),
                   std::format(
                       R"("synthetic": true, "distributedInfo": {{"backend": "nccl", "rank": {0}, "world_size": {1}}},)"
                       R"( "deviceProperties": [{{"id": {2}, "name": "Synthetic GPU"}}])",
                       rank, shape.ranks, device()),
                   clockBase)
    {
    }

    void play()
    {
        const Module model = transformer(m_shape.layers);
        m_writer.nameThread(findAutogradThread(), "pt_autograd_0");
        for (m_step = 0; m_step < m_shape.steps; ++m_step) {
            m_instances.clear();
            within("user_annotation", std::format("ProfilerStep#{}", m_step + 1), [&] { playStep(model); });
        }
        m_writer.finish();
    }

private:
    struct Recorded {
        const Operator *op;
        std::int64_t sequence;
    };

    [[nodiscard]] int device() const { return m_rank % 8; }
    [[nodiscard]] TraceWriter::ThreadKey findAutogradThread() const { return {m_pid, std::to_string(5100 + m_rank)}; }

    template <typename Body>
    void within(std::string_view category, const std::string &name, Body &&body, const std::string &more = {})
    {
        const Ns start = m_host += 900 + Ns(m_jitter() % 400);
        const std::int64_t id = ++m_lastId;
        body();
        m_host += 1100 + Ns(m_jitter() % 400);
        m_writer.slice(m_thread, category, name, {start, m_host},
                       std::format(R"({{"External id": {0}, {1}"Ev Idx": {0}}})", id, more));
    }

    void playStep(const Module &model)
    {
        within("user_annotation", "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__",
               [&] { m_host += m_step == 0 ? 14 * millisecond : 2500 * microsecond; });
        within("cpu_op", "aten::copy_", [&] { launch({"Memcpy HtoD (Pinned -> Device)", 180}); });
        within("user_annotation", "forward", [&] { forward(model); });
        within("user_annotation", "backward", [&] {
            const TraceWriter::ThreadKey main = std::exchange(m_thread, findAutogradThread());
            for (; !m_tape.empty(); m_tape.pop_back())
                backward(m_tape.back());
            m_thread = main;
        });
        within("user_annotation", "Optimizer.step#AdamW.step", [&] {
            for (int layer = 0; layer < m_shape.layers; ++layer)
                call(optimizerStep().name, optimizerStep().forward, {});
        });
        within("cpu_op", "aten::item",
               [&] { within("cuda_runtime", "cudaStreamSynchronize", [&] { m_host = std::max(m_host, m_gpu); }); });
    }

    void forward(const Module &module)
    {
        within("python_function",
               std::format("nn.Module: {}_{}", module.getClassName, m_instances[module.getClassName]++), [&] {
                   for (const Module &child : module.children)
                       forward(child);
                   for (const Operator &op : module.operators) {
                       m_tape.push_back({&op, ++m_sequence});
                       call(op.name, op.forward,
                            std::format(R"("Sequence number": {}, "Fwd thread id": 0, "Input Dims": {}, )", m_sequence,
                                        op.shape));
                       allocate(op.savedMegabytes);
                   }
               });
    }

    void backward(Recorded recorded)
    {
        const Operator &op = *recorded.op;
        within(
            "cpu_op", "autograd::engine::evaluate_function: " + op.node,
            [&] { call(op.backwardName, op.backward, std::format(R"("Input Dims": {}, )", op.shape)); },
            std::format(R"("Sequence number": {}, "Fwd thread id": 1, )", recorded.sequence));
        allocate(-op.savedMegabytes);
    }

    void call(const std::string &name, const std::vector<Kernel> &kernels, const std::string &arguments)
    {
        within(
            "cpu_op", name,
            [&] {
                within("cpu_op", "aten::empty", [&] { m_host += m_step == 0 ? 90 * microsecond : 2 * microsecond; });
                for (const Kernel &kernel : kernels)
                    launch(kernel);
                m_host += 190 * microsecond;
            },
            arguments);
    }

    void allocate(int megabytes)
    {
        if (megabytes == 0)
            return;
        m_allocated += std::int64_t{megabytes} << 20;
        m_writer.instant(m_thread, "cpu_instant_event", "[memory]", m_host,
                         std::format(R"({{"Total Allocated": {}, "Bytes": {}, "Device Id": {}, "Device Type": 1}})",
                                     m_allocated, std::int64_t{megabytes} * (1 << 20), device()));
    }

    /// The third rank is slow, and the others wait for it in every collective.
    Ns getDuration(const Kernel &kernel, bool communicates)
    {
        constexpr int slowRank = 2;
        const Ns usual = kernel.microseconds * ((m_step == 0 ? 1300 : 980) + Ns(m_sharedJitter() % 40));
        const Ns lag = m_shape.ranks > slowRank ? usual / 12 : 0;
        if (communicates)
            return usual + std::exchange(m_lead, 0);
        m_lead += m_rank == slowRank ? 0 : lag;
        return usual + (m_rank == slowRank ? lag : 0);
    }

    void launch(const Kernel &kernel)
    {
        const bool isCopy = kernel.name.starts_with("Memcpy");
        const bool communicates = kernel.name.starts_with("nccl");
        const std::int64_t correlation = ++m_lastId;
        within(
            "cuda_runtime", isCopy ? "cudaMemcpyAsync" : "cudaLaunchKernel",
            [&] {
                m_writer.flowStart(m_thread, kineto::launchFlowCategory, correlation, m_host);
                m_host += 6 * microsecond;
            },
            std::format(R"("correlation": {}, )", correlation));

        const int stream = communicates ? communicationStream : computeStream;
        const TraceWriter::ThreadKey thread{std::to_string(device()), std::to_string(stream)};
        const Ns start = std::max(m_gpu + 1400, m_host + 3 * microsecond);
        m_gpu = start + getDuration(kernel, communicates);
        const std::string geometry =
            isCopy
                ? R"("bytes": 4194304)"
                : std::format(
                      R"("registers per thread": 168, "shared memory": 49152, "grid": [{}, 1, 1], "block": [256, 1, 1])",
                      8 * kernel.microseconds);
        m_writer.slice(thread, isCopy ? "gpu_memcpy" : "kernel", kernel.name, {start, m_gpu},
                       std::format(R"({{"device": {}, "context": 1, "stream": {}, "correlation": {}, {}}})", device(),
                                   stream, correlation, geometry));
        m_writer.flowEnd(thread, kineto::launchFlowCategory, correlation, start);
    }

    CaptureShape m_shape;
    int m_rank;
    std::string m_pid;
    TraceWriter::ThreadKey m_thread;
    std::minstd_rand m_jitter;
    std::minstd_rand m_sharedJitter;
    TraceWriter m_writer;
    int m_step = 0;
    Ns m_host = clockBase + hour;
    Ns m_gpu = 0;
    Ns m_lead = 0;
    std::int64_t m_lastId = 0;
    std::int64_t m_sequence = 0;
    std::int64_t m_allocated = std::int64_t{9} << 30;
    std::map<std::string, int> m_instances;
    std::vector<Recorded> m_tape;
};

} // namespace

void writeSyntheticCapture(const std::filesystem::path &directory, CaptureShape shape)
{
    std::filesystem::create_directories(directory);
    tbb::parallel_for(0, shape.ranks, [&](int rank) { RankPlayer(directory, shape, rank).play(); });
}

} // namespace warptally::demo
