// A synthetic GPU program. Each argument is an action, `NAME` or `NAME=VALUE`, and they run in order.

#include "tests/capture/fake_cupti/fake_cupti.h"

#include <cuda.h>
#include <cupti_activity.h>
#include <nvtx3/nvToolsExt.h>

#include <csignal>
#include <cstdio>
#include <functional>
#include <map>
#include <poll.h>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

using namespace std::literals;
using namespace fake_cupti;

namespace {

struct Range {
    explicit Range(const std::string &text) { nvtxRangePushA(text.c_str()); }
    ~Range() { nvtxRangePop(); }
};

/// As PyTorch's emit_nvtx spells it.
Range operatorRange(const std::string &name, int sequence)
{
    thread_local int id = 0;
    return Range(name + ", seq = " + std::to_string(sequence) + ", op_id = " + std::to_string(++id) +
                 ", sizes = [[2, 3], [3, 4]]");
}

void multiply(int sequence)
{
    const Range module("nn.Module: blocks.3.attn");
    const Range op = operatorRange("aten::mm", sequence);
    launchKernel("_Z4gemmIfEvPT_", 30us);
}

/// A copy, a gemm, a Triton kernel and a memset, then the graph if there is one. It never waits for the GPU.
void step()
{
    static int number = 0;
    const Range range("step " + std::to_string(number));
    getDevice();
    copyToDevice(4096);
    multiply(number++);
    launchThroughDriver("triton_poi_fused_add_0", 10us);
    setMemory(64);
    replayGraph();
}

/// Three nodes of one name, of 100, 200 and 300 µs; the last comes from a second thread, as in a backward pass.
void captureGraph(const std::string &name)
{
    const Range whole(name);
    beginCapture();
    {
        const Range module("nn.Module: blocks.0.mlp");
        const Range op = operatorRange("aten::addmm", 0);
        launchKernel("fused", 100us);
    }
    const nvtxRangeId_t sampling = nvtxRangeStartA("sample");
    launchKernel("fused", 200us);
    nvtxRangeEnd(sampling);
    std::thread([] {
        const Range op = operatorRange("MmBackward0", 0);
        launchKernel("fused", 300us);
    }).join();
    endCapture();
}

void useEveryFormOfNvtx()
{
    nvtxRangePop();
    nvtxNameOsThreadA(::gettid(), "scheduler");
    nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
    nvtxEventAttributes_t event{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringW(domain, L"ncclAllReduce");

    std::string text = "overwritten";
    nvtxRangePushA(text.c_str());
    text[0] = '?';
    nvtxDomainRangePushEx(domain, &event);
    nvtxRangePop(); // Of the default domain, though the other is inside it.
    copyToPeer(512);
    nvtxDomainRangePop(domain);

    const nvtxRangeId_t request = nvtxRangeStartW(L"größe \u20ac \U0001F600");
    nvtxMarkA("a \"mark\"\n\xff");
    std::thread([request] {
        nvtxRangeEnd(request);
        nvtxRangePushA("left open by its thread");
    }).join();
}

/// Forks `size` ranks, each of which goes on once all have started CUDA.
void becomeJob(int size)
{
    std::array<int, 2> barrier{};
    if (::pipe(barrier.data()) != 0)
        std::abort();
    for (int rank = 0; rank < size; ++rank) {
        if (::fork() != 0)
            continue;
        ::setenv("RANK", std::to_string(size - 1 - rank).c_str(), 1);
        ::setenv("WORLD_SIZE", std::to_string(size).c_str(), 1);
        cuInit(0);
        ::close(barrier[1]);
        char ignored = 0;
        if (::read(barrier[0], &ignored, 1) != 0)
            std::abort();
        return;
    }
    ::close(barrier[1]);
    int worst = 0;
    for (int status = 0; ::wait(&status) > 0;)
        worst = std::max(worst, WIFEXITED(status) ? WEXITSTATUS(status) : 1);
    std::exit(worst);
}

void say(const std::string &line)
{
    std::puts(line.c_str());
    std::fflush(stdout);
}

/// Steps until the input has a line or ends.
void serve()
{
    say(std::to_string(::getpid()));
    for (pollfd input{STDIN_FILENO, POLLIN}; ::poll(&input, 1, 2) == 0;)
        step();
    for (char c = 0; ::read(STDIN_FILENO, &c, 1) == 1 && c != '\n';) {
    }
}

/// The child outlives us with whatever descriptors it has kept, until the input ends.
void forkLoader()
{
    if (::fork() != 0)
        return;
    const Range range("in the loader");
    ::close(STDOUT_FILENO);
    ::close(STDERR_FILENO);
    std::getchar();
    std::exit(0);
}

void runThreads(int count)
{
    std::vector<std::jthread> threads(count);
    for (std::jthread &thread : threads) {
        thread = std::jthread([] {
            for (int round = 0; round < 500; ++round)
                multiply(round);
        });
    }
}

void subscribeAsRival()
{
    CUpti_SubscriberHandle handle = nullptr;
    const CUptiResult result =
        cuptiSubscribe(&handle, [](void *, CUpti_CallbackDomain, CUpti_CallbackId, const void *) {}, nullptr);
    CUpti_ActivityThreadIdType type{};
    cuptiGetThreadIdType(&type);
    say("rival " + std::to_string(result) + " " + std::to_string(type));
}

/// As newer releases of PyTorch's profiler do, without subscribing.
void takeOverBuffers()
{
    cuptiActivityRegisterCallbacks(
        [](std::uint8_t **bytes, std::size_t *size, std::size_t *) {
            alignas(8) static std::array<std::uint8_t, 1 << 16> buffer;
            *bytes = buffer.data();
            *size = buffer.size();
        },
        [](CUcontext, std::uint32_t, std::uint8_t *bytes, std::size_t, std::size_t) {
            // The agent's buffers are kept within reach, or a leak checker would blame the agent.
            static auto &taken = *new std::vector<std::uint8_t *>;
            taken.push_back(bytes);
        });
}

void repeat(const std::string &count, const std::function<void()> &action)
{
    for (int done = 0; done < std::stoi(count); ++done)
        action();
}

} // namespace

int main(int argc, char **argv)
{
    using Value = const std::string &;
    const std::map<std::string, std::function<void(Value)>> actions{
        {"init", [](Value) { cuInit(0); }},
        {"job", [](Value size) { becomeJob(std::stoi(size)); }},
        {"steps", [](Value count) { repeat(count, step); }},
        {"paced", [](Value count) { repeat(count, [] { step(), std::this_thread::sleep_for(20ms); }); }},
        {"stall",
         [](Value ms) {
             std::this_thread::sleep_for(std::chrono::milliseconds(std::getenv("RANK") == "1"sv ? std::stoi(ms) : 0));
         }},
        {"serve", [](Value) { serve(); }},
        {"graph", captureGraph},
        {"update", [](Value) { updateGraph(); }},
        {"push", [](Value text) { nvtxRangePushA(text.c_str()); }},
        {"leak", [](Value count) { repeat(count, [] { nvtxRangePushA("leaked"); }); }},
        {"nvtx", [](Value) { useEveryFormOfNvtx(); }},
        {"threads", [](Value count) { runThreads(std::stoi(count)); }},
        {"fork", [](Value) { forkLoader(); }},
        {"slow", [](Value ms) { launchKernel("slow", std::chrono::milliseconds(std::stoi(ms))); }},
        {"drop", [](Value count) { repeat(count, [] { launchKernel("dropped", 1us, Fate::Dropped); }); }},
        {"untimed", [](Value) { launchKernel("untimed", 1us, Fate::Untimed); }},
        {"invalid", [](Value) { launchKernel("invalid", 1us, Fate::Invalid); }},
        {"fatal", [](Value) { failFatally(); }},
        {"rival", [](Value) { subscribeAsRival(); }},
        {"steal", [](Value) { takeOverBuffers(); }},
        {"delivered", [](Value) { awaitDelivery(); }},
        {"flood",
         [](Value) {
             while (isTracing()) {
                 repeat("20", step), std::this_thread::sleep_for(2ms);
             }
         }},
        {"kill", [](Value) { std::raise(SIGKILL); }},
        {"_exit", [](Value) { ::_exit(0); }},
        {"exit", [](Value status) { std::exit(std::stoi(status)); }},
    };
    for (const std::string argument : std::vector(argv + 1, argv + argc)) {
        const std::size_t equals = argument.find('=');
        actions.at(argument.substr(0, equals))(argument.substr(equals + 1));
    }
}
