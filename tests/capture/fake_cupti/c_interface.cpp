// The synthetic GPU for Python's ctypes, and for the fake driver.

#include "tests/capture/fake_cupti/cupti_state.h"
#include "tests/capture/fake_cupti/fake_cupti.h"

#include <nvtx3/nvToolsExt.h>

#include <string>

extern "C" {

void fakeLaunchKernel(const char *name, int microseconds)
{
    static auto &names = *new std::set<std::string>;
    const std::lock_guard lock(fake_cupti::state.mutex);
    fake_cupti::launchKernel(names.emplace(name).first->c_str(), std::chrono::microseconds(microseconds));
}

void fakeCopyToDevice(std::uint64_t bytes)
{
    fake_cupti::copyToDevice(bytes);
}

void fakeSetMemory(std::uint64_t bytes)
{
    fake_cupti::setMemory(bytes);
}

void fakeBeginCapture()
{
    fake_cupti::beginCapture();
}

void fakeEndCapture()
{
    fake_cupti::endCapture();
}

void fakeReplayGraph()
{
    fake_cupti::replayGraph();
}

void fakePushRange(const char *text)
{
    nvtxRangePushA(text);
}

void fakePopRange()
{
    nvtxRangePop();
}
}
