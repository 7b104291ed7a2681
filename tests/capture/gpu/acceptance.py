#!/usr/bin/env python3
"""Checks live capture on a real NVIDIA GPU. It needs only `warptally`, its agent and PyTorch.

usage: acceptance.py WARPTALLY OUTPUT_DIR [CHECK...]

The traces stay in OUTPUT_DIR. The exit status is the number of checks that failed.
"""

import collections
import contextlib
import gzip
import json
import os
import signal
import statistics
import subprocess
import sys
import time
import traceback
from pathlib import Path

WORKLOAD = [sys.executable, str(Path(__file__).with_name("workload.py"))]
ACTIVITIES = ("kernel", "gpu_memcpy", "gpu_memset")
CHECKS = {}


def check(seconds):
    return lambda function: CHECKS.setdefault(function.__name__, (function, seconds))


class Trace:
    def __init__(self, path):
        with (gzip.open if path.suffix == ".gz" else open)(path) as file:
            self.root = json.load(file)
        self.about = self.root.get("warptally")
        self.slices = [event for event in self.root["traceEvents"] if event["ph"] == "X"]
        self.calls = {call["args"]["correlation"]: call for call in self.of("cuda_driver") + self.of("cuda_runtime")}

    def of(self, *categories):
        return [event for event in self.slices if event.get("cat") in categories]

    def launch(self, activity):
        return self.calls.get(activity["args"].get("correlation"))

    def counts(self):
        return collections.Counter((event["cat"], event["name"]) for event in self.of(*ACTIVITIES))

    def stack(self, activity):
        stack = dict(self.about["graph_nodes"])[activity["args"]["graph node id"]]
        return [frame["name"] for frame in self.about["graph_stacks"][stack] if frame["cat"] != "python_stack"]

    def kernels_per_whole_step(self):
        starts = [self.launch(kernel)["ts"] for kernel in self.of("kernel")]
        steps = [e for e in self.slices if e["name"] == "step" and not e.get("args", {}).get("clipped")]
        return collections.Counter(sum(e["ts"] <= start < e["ts"] + e["dur"] for start in starts) for e in steps)


class Bench:
    """Starts programs for one check, and ends those that are left."""

    def __init__(self, warptally, directory):
        self.warptally, self.directory, self.children = warptally, directory, []

    def start(self, *command):
        pipe = subprocess.PIPE
        child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, start_new_session=True)
        self.children.append(child)
        return child

    def finish(self, child, status=0):
        errors = child.communicate()[1]
        assert child.returncode == status, f"{child.args} gave {child.returncode}, not {status}:\n{errors}"
        return errors

    def capture(self, *arguments):
        return self.start(self.warptally, "capture", *arguments)

    def serve(self, workload, *options):
        child = self.capture(*options, "--", *WORKLOAD, workload)
        return child, self.ask(child)["pid"]

    def attach(self, pid, *options):
        return self.start(self.warptally, "attach", str(pid), "-o", self.directory, *options)

    def start_recording(self, pid):
        client = self.attach(pid)
        line = client.stderr.readline()
        assert "recording" in line, line
        return client

    def ask(self, child, line=None):
        if line:
            print(line, file=child.stdin, flush=True)
        answer = child.stdout.readline()
        assert answer, child.stderr.read()
        return json.loads(answer)

    def window(self, number=1, rank=0):
        return Trace(self.directory / f"window{number}-rank{rank}.json.gz")

    def close(self):
        for child in self.children:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()


def resident_mib(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


@check(60)
def counts(bench):
    """Kernels, copies and memsets by name equal torch.profiler's, and each has a launch."""
    reference = bench.start(*WORKLOAD, "train", bench.directory / "torch.json")
    bench.finish(bench.capture("-o", bench.directory, "--range", "^measured$", "--", *WORKLOAD, "train"))
    bench.finish(reference)
    ours, theirs = bench.window(), Trace(bench.directory / "torch.json").counts()
    assert ours.counts() == theirs, f"only ours: {ours.counts() - theirs}\nonly theirs: {theirs - ours.counts()}"
    assert all(ours.launch(activity) for activity in ours.of(*ACTIVITIES))
    return f"{theirs.total()} activities of {len(theirs)} names"


@check(60)
def windows(bench):
    """Five windows: whole steps are equal, replays keep their ranges and launches, and memory stays flat."""
    _, pid = bench.serve("serve")
    ranges = {"sin_kernel": "sines", "cos_kernel": "cosines", "tanh_kernel": "tangents"}
    memory, replayed = [], 0
    for number in range(1, 6):
        bench.finish(bench.attach(pid, "--duration", "0.4"))
        memory.append(resident_mib(pid))
        trace = bench.window(number)
        assert trace.about["warnings"] == [], trace.about["warnings"]
        for kernel in trace.of("kernel"):
            expected = next((name for part, name in ranges.items() if part in kernel["name"]), None)
            assert trace.launch(kernel), f"window {number}: no launch for {kernel}"
            assert trace.launch(kernel)["name"] == ("cudaGraphLaunch" if expected else "cudaLaunchKernel")
            assert not expected or trace.stack(kernel) == ["decode", expected], trace.stack(kernel)
            replayed += bool(expected)
        # Some releases of PyTorch run two more before each replay, for the random generator.
        assert set(trace.kernels_per_whole_step()) in ({8}, {10}), trace.kernels_per_whole_step()
        assert any(event["name"] == "serving" and event["args"]["clipped"] for event in trace.slices)
    assert memory[-1] - memory[1] < 8, memory
    return f"{replayed} replayed kernels; resident MiB after each: {[round(size) for size in memory]}"


@check(40)
def saturated(bench):
    """With the GPU's queue full, a window still gets all that it launched, and records keep arriving."""
    _, pid = bench.serve("saturate")
    bench.finish(bench.attach(pid, "--duration", "1"))
    trace = bench.window()
    assert trace.about["warnings"] == [], trace.about["warnings"]
    assert set(trace.kernels_per_whole_step()) == {10}, trace.kernels_per_whole_step()
    client = bench.start_recording(pid)
    time.sleep(2)
    os.kill(pid, signal.SIGKILL)
    bench.finish(client, 4)
    cut = bench.window(2)
    last = max(kernel["ts"] for kernel in cut.of("kernel")) * 1000 + cut.root["baseTimeNanoseconds"]
    lag = (int(cut.about["end_ns"]) - last) / 1e6
    assert lag < 500, f"records lag by {lag:.0f} ms"
    return f"records lag by {lag:.0f} ms"


@check(50)
def kills(bench):
    """A killed client leaves the program capturable; a killed program leaves a partial file and exit status 4."""
    launcher, pid = bench.serve("serve")
    victim = bench.start_recording(pid)
    victim.kill()
    victim.wait()
    client = bench.start_recording(pid)
    time.sleep(1)
    os.kill(pid, signal.SIGKILL)
    bench.finish(client, 4)
    bench.finish(launcher, 128 + signal.SIGKILL)
    trace = bench.window()
    assert not trace.about["complete"] and trace.of("kernel")
    return f"{len(trace.of('kernel'))} kernels saved"


@check(80)
def profilers(bench):
    """With lineage, torch.profiler is shut out and we say so. Without, each may follow the other, or we say why not."""
    launcher, pid = bench.serve("profiled")
    shut_out = bench.ask(launcher, "profile")["kernels"]
    client = bench.start_recording(pid)
    bench.ask(launcher, "run")
    client.send_signal(signal.SIGINT)
    bench.finish(client)
    assert len(bench.window(1).of("kernel")) == 10
    assert shut_out == 0 and "--no-lineage" in bench.finish(launcher), shut_out

    launcher, pid = bench.serve("profiled", "--no-lineage")
    client = bench.start_recording(pid)
    bench.ask(launcher, "run")
    client.send_signal(signal.SIGINT)
    bench.finish(client)
    assert len(bench.window(2).of("kernel")) == 10
    assert bench.ask(launcher, "profile")["kernels"] == 10
    refusal = bench.finish(bench.attach(pid, "--duration", "0.1"), 3)
    assert "another profiler holds CUPTI" in refusal, refusal
    assert bench.ask(launcher, "profile")["kernels"] == 10
    bench.finish(launcher)
    return refusal.splitlines()[0]


@check(50)
def torchrun(bench):
    """Two ranks with forked loaders give two files, and an exit without a synchronisation loses nothing."""
    job = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    bench.finish(bench.capture("-o", bench.directory, "--", *job, WORKLOAD[1], "ranks"))
    assert len(list(bench.directory.iterdir())) == 2, list(bench.directory.iterdir())
    for rank in range(2):
        trace = bench.window(1, rank)
        assert trace.root["distributedInfo"] == {"rank": rank, "world_size": 2}
        assert sum("sin_kernel" in kernel["name"] for kernel in trace.of("kernel")) == 20 * (rank + 1)
        assert trace.about["ended_by"] == "exit" and trace.about["warnings"] == [], trace.about
    return "20 and 40 kernels"


@check(70)
def names(bench):
    """The Python module names eager and replayed kernels, and breaks no compiled graph."""
    step = ("-o", bench.directory, "--range", "^step$")
    bench.finish(bench.capture(*step, "--skip", "1", "--count", "2", "--", *WORKLOAD, "named"))
    trace = bench.window(1)
    assert {"aten::mm", "aten::gelu_backward"} <= {event["name"] for event in trace.of("cpu_op")}
    assert "nn.Module: blocks.1.attn" in {event["name"] for event in trace.of("user_annotation")}
    stacks = [trace.stack(kernel) for kernel in trace.of("kernel") if "graph node id" in kernel["args"]]
    assert any("nn.Module: blocks.1.attn" in stack and stack[-1] == "aten::mm" for stack in stacks), stacks
    bench.finish(bench.capture(*step, "--", *WORKLOAD, "compiled"))
    assert "nn.Module: blocks.0" in {event["name"] for event in bench.window(2).slices}
    return f"{len(stacks)} replayed kernels named"


@check(20)
def doctor(bench):
    """The built-in workload is recorded whole."""
    child = bench.start(bench.warptally, "doctor")
    output = child.communicate()[0]
    assert child.returncode == 0, output
    return output.splitlines()[-1]


@check(90)
def stacks(bench):
    """Python stacks give modules, lines and call sites, and a second window keeps each replay's launch id."""
    _, pid = bench.serve("unannotated")
    for number in (1, 2):
        bench.finish(bench.attach(pid, "--duration", "0.3"))
        trace = bench.window(number)
        assert trace.about["no_python_stacks"] == "" and trace.about["warnings"] == [], trace.about["warnings"]
        assert "nn.Module: blocks.1.mlp.2" in {event["name"] for event in trace.of("python_stack")}
        assert any("workload.py(" in event["name"] for event in trace.of("python_function"))
        assert "nn.Module: blocks.1.attn" in {frame["name"] for stack in trace.about["graph_stacks"] for frame in stack}
        kernels = trace.of("kernel")
        assert all("call site" in kernel["args"] for kernel in kernels if kernel["name"].startswith("triton_"))
        assert any("call site" in kernel["args"] for kernel in kernels)
        replayed = [kernel for kernel in kernels if "graph node id" in kernel["args"]]
        assert all((trace.launch(kernel) or {}).get("name") == "cudaGraphLaunch" for kernel in replayed), number
        replay_sizes = collections.Counter(kernel["args"]["correlation"] for kernel in replayed)
        assert len(set(replay_sizes.values())) == 1, f"window {number}: replays of sizes {set(replay_sizes.values())}"
    return f"{len(replay_sizes)} replays in the second window"


@check(40)
def ring(bench):
    """A slow step is saved with the steps around it."""
    options = ("-o", bench.directory, "--ring", "1", "--trigger-slow", "1000")
    errors = bench.finish(bench.capture(*options, "--", *WORKLOAD, "stalling"))
    trace = bench.window()
    assert {"step 145", "step 150", "step 152"} <= {event["name"] for event in trace.slices}, errors
    assert all(trace.launch(kernel) for kernel in trace.of("kernel"))
    return errors.splitlines()[-2]


@check(160)
def overhead(bench):
    """Dormant costs under 1% of a step, and recording no more than torch.profiler."""
    # Two runs of one program differ by more than 1%, so each state has several processes, which take turns.
    copies, turns = 5, 8
    commands = {
        "plain": WORKLOAD,
        "dormant": [bench.warptally, "capture", "--", *WORKLOAD],
        "dormant, no lineage": [bench.warptally, "capture", "--no-lineage", "--", *WORKLOAD],
    }
    programs = [(state, bench.start(*command, "timed")) for _ in range(copies) for state, command in commands.items()]
    pids = {child: bench.ask(child)["pid"] for _, child in programs}
    samples = collections.defaultdict(lambda: collections.defaultdict(list))

    def sample(state, child, request="run"):
        samples[state][child].append(bench.ask(child, request))

    for _ in range(turns):
        for state, child in programs:
            sample(state, child)
    for state, child in programs:
        if state == "plain":
            for _ in range(2):
                sample("torch.profiler", child, "profile")
        elif state == "dormant":
            client = bench.start_recording(pids[child])
            for _ in range(3):
                sample("recording", child)
            client.kill()
    time.sleep(0.5)
    for _ in range(turns // 2):
        for state, child in programs:
            if state != "dormant, no lineage":
                sample("after torch.profiler" if state == "plain" else "after a window", child)

    lines, failures = [], []
    for loop in ("eager", "graph"):
        times = {
            state: [statistics.median(answer[loop] for answer in answers) for answers in by_process.values()]
            for state, by_process in samples.items()
        }
        cost = {state: statistics.median(each) / statistics.median(times["plain"]) - 1 for state, each in times.items()}
        for state, each in times.items():
            lines.append(
                f"{loop:6}{state:22}{statistics.median(each):8.1f} µs ({min(each):.1f} to {max(each):.1f})"
                f"{cost[state]:+8.1%}"
            )
        failures += [f"{loop}: {state}" for state in commands if cost[state] >= 0.01]
        failures += [f"{loop}: recording"] * (cost["recording"] > cost["torch.profiler"])
    table = "\n" + "\n".join(lines)
    assert not failures, f"too slow: {failures}{table}"
    return table


def run(name, warptally, output):
    function, seconds = CHECKS[name]
    bench = Bench(warptally, output / name)
    bench.directory.mkdir(parents=True)
    started = time.monotonic()
    signal.alarm(seconds)
    try:
        passed, detail = True, function(bench)
    except Exception:
        passed, detail = False, traceback.format_exc(limit=-3)
    finally:
        signal.alarm(0)
        bench.close()
    print(f"{'PASS' if passed else 'FAIL'} {name} ({time.monotonic() - started:.0f} s): {detail}", flush=True)
    return passed


def time_out(*_):
    raise TimeoutError("the check ran out of time")


def main():
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(CHECKS):
        sys.exit(f"{__doc__}\nChecks: {' '.join(CHECKS)}")
    warptally, output = os.path.abspath(sys.argv[1]), Path(sys.argv[2])
    signal.signal(signal.SIGALRM, time_out)
    subprocess.run([warptally, "--version"], check=True)
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], check=True)
    subprocess.run([sys.executable, "-c", "import torch; print('PyTorch', torch.__version__)"], check=True)
    sys.exit(sum(not run(name, warptally, output) for name in sys.argv[3:] or CHECKS))


if __name__ == "__main__":
    main()
