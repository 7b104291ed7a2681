// What the agent itself costs. CUPTI's own cost is not in it: gpu/acceptance.py measures the whole.

#include "capture/agent/decoder.h"
#include "capture/agent/ranges.h"
#include "tests/capture/fake_cupti/fake_cupti.h"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstdio>
#include <vector>

using namespace warptally;

namespace {

/// The median of several rounds, in ns for each of the `count` things that a round does.
template <typename Round>
void measure(const char *what, std::size_t count, Round round)
{
    std::array<double, 21> times{};
    for (double &time : times) {
        const auto start = std::chrono::steady_clock::now();
        round();
        time = std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
    }
    std::ranges::sort(times);
    std::printf("%-58s%7.1f ns\n", what, times[times.size() / 2] / static_cast<double>(count));
}

void measureRanges()
{
    constexpr std::size_t count = 50'000;
    constexpr const char *label = "aten::addmm, seq = 12345, op_id = 678901";
    ::setenv("NVTX_INJECTION64_PATH", WARPTALLY_AGENT, 1);
    measure("dormant range, push and pop through NVTX", count, [] {
        for (std::size_t done = 0; done < count; ++done) {
            nvtxRangePushA(label);
            nvtxRangePop();
        }
    });
    agent::ranges::startLogging();
    std::string log;
    measure("recorded range, push, pop and collection", count, [&] {
        for (std::size_t done = 0; done < count; ++done) {
            agent::ranges::push(nullptr, label);
            agent::ranges::pop(nullptr);
        }
        log.clear();
        agent::ranges::collect(log);
    });
    agent::ranges::stopLogging();
}

void measureRecords()
{
    constexpr std::size_t launches = 20'000;
    static std::vector<std::uint8_t> buffer(launches * 512);
    static std::size_t used = 0;
    cuptiActivityRegisterCallbacks(
        [](std::uint8_t **bytes, std::size_t *size, std::size_t *) {
            *bytes = buffer.data();
            *size = buffer.size();
        },
        [](CUcontext, std::uint32_t, std::uint8_t *, std::size_t, std::size_t valid) { used = valid; });
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    // Mangled names are long, and each is hashed.
    std::vector<std::string> names(100);
    for (std::size_t index = 0; index < names.size(); ++index)
        names[index] = std::string(250, 'k') + std::to_string(index);
    for (std::size_t done = 0; done < launches; ++done)
        fake_cupti::launchKernel(names[done % names.size()].c_str(), {});
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);

    const agent::Cupti cupti = agent::Cupti::open();
    const agent::Lineage lineage;
    std::string log;
    agent::Decoder decoder(cupti, lineage, nullptr, log);
    measure("record, decoded on the agent's own thread", 2 * launches, [&] {
        log.clear();
        decoder.decode({buffer.data(), used});
    });
    std::printf("%-58s%7zu bytes\n", "kernel and its launch, in the spool", log.size() / launches);
}

} // namespace

int main()
{
    measureRanges();
    measureRecords();
}
