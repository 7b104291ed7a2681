"""The PyTorch programs that acceptance.py captures. Each is a function, named on the command line."""

import contextlib
import json
import os
import statistics
import sys
import time

import torch
from torch import nn
from torch.cuda import nvtx
from torch.profiler import ProfilerActivity, profile

WIDTH = 256


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.attn = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x):
        q, k, v = self.attn(self.norm(x)).unflatten(-1, (12, -1)).transpose(1, 2).chunk(3, dim=1)
        x = x + nn.functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        return x + self.mlp(x)


class Model(nn.Module):
    def __init__(self, depth=4):
        super().__init__()
        self.blocks = nn.ModuleList(Block() for _ in range(depth))

    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return x


def model_and_input(depth=4):
    torch.manual_seed(0)
    return Model(depth).cuda().bfloat16(), torch.randn(2, 64, WIDTH).cuda().bfloat16()


def capture_graph(work):
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        work()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph


def say(**message):
    print(json.dumps(message), flush=True)


def profiler():
    return profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA])


def train(trace=None):
    """Five seeded steps inside the range `measured`; with a path, under torch.profiler."""
    model, x = model_and_input()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = x.cpu().pin_memory()

    def step():
        with nvtx.range("step"):
            loss = model(batch.cuda(non_blocking=True)).float().square().mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            loss.item()

    step()
    with profiler() if trace else contextlib.nullcontext() as session, nvtx.range("measured"):
        for _ in range(5):
            step()
        torch.cuda.synchronize()
    if trace:
        session.export_chrome_trace(trace)


def serve():
    """Captures a graph in known ranges, then replays it beside eager work until it is killed."""
    x = torch.ones(1 << 20, device="cuda")

    def work():
        with nvtx.range("decode"):
            for name, operation in (("sines", x.sin_), ("cosines", x.cos_), ("tangents", x.tanh_)):
                with nvtx.range(name):
                    operation()
                    operation()

    graph = capture_graph(work)
    nvtx.range_push("serving")
    say(pid=os.getpid())
    while True:
        with nvtx.range("step"):
            x.abs_()
            graph.replay()
            x.neg_()
            torch.cuda.synchronize()
        time.sleep(0.001)


def saturate():
    """Keeps the GPU's queue full of slow kernels, so that CUPTI always holds an unfinished record."""
    a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    events = []
    a @ a
    say(pid=os.getpid())
    while True:
        with nvtx.range("step"):
            for _ in range(10):
                a @ a
        events.append(torch.cuda.current_stream().record_event())
        if len(events) > 10:
            events.pop(0).synchronize()


def named():
    """Two eager training steps and two replays, with module paths and operators."""
    import warptally_torch

    model, x = model_and_input(depth=2)
    with warptally_torch.annotate(model, shapes=True):
        with torch.no_grad():
            graph = capture_graph(lambda: model(x))
        for _ in range(3):
            with nvtx.range("step"):
                model(x).sum().backward()
                graph.replay()
                torch.cuda.synchronize()


def compiled():
    """Hooks must break no graph, whether a module is compiled before they are added or after."""
    import warptally_torch

    model, x = model_and_input(depth=2)
    model.blocks[0] = torch.compile(model.blocks[0], fullgraph=True, backend="aot_eager")
    with torch.no_grad(), warptally_torch.annotate(model):
        model.blocks[1].compile(fullgraph=True, backend="aot_eager")
        model(x)
        with nvtx.range("step"):
            model(x)


def unannotated():
    """Eager, compiled and replayed work with no help from the program, until it is killed."""
    model, x = model_and_input(depth=2)
    torch.set_grad_enabled(False)
    graph = capture_graph(lambda: model(x))
    compiled_model = torch.compile(model)
    compiled_model(x)
    say(pid=os.getpid())
    while True:
        model(x)
        compiled_model(x)
        graph.replay()
        torch.cuda.synchronize()


def stalling():
    """Steps of 10 ms, of which the 150th takes 300 ms."""
    x = torch.ones(1 << 20, device="cuda")
    for index in range(300):
        with nvtx.range(f"step {index}"):
            x.sin_()
            time.sleep(0.3 if index == 150 else 0.01)
            x.cos_()
            torch.cuda.synchronize()


def timed():
    """Answers each line of input with the median step time of two loops, in µs. `profile` runs torch.profiler."""
    model, x = model_and_input()
    torch.set_grad_enabled(False)
    graph = capture_graph(lambda: model(x))

    def median_step(work, seconds):
        times = []
        end = time.perf_counter() + seconds
        while (start := time.perf_counter()) < end:
            nvtx.range_push("step")
            work()
            torch.cuda.synchronize()
            nvtx.range_pop()
            times.append(time.perf_counter() - start)
        return statistics.median(times) * 1e6

    median_step(lambda: model(x), 0.5)
    say(pid=os.getpid())
    for line in sys.stdin:
        with profiler() if line.strip() == "profile" else contextlib.nullcontext():
            result = {"eager": median_step(lambda: model(x), 0.1), "graph": median_step(graph.replay, 0.05)}
        say(**result)


def profiled():
    """Runs torch.profiler for each line of input, and answers with the number of kernels that it saw."""
    x = torch.ones(1024, device="cuda")
    say(pid=os.getpid())
    for line in sys.stdin:
        with profiler() if line.strip() == "profile" else contextlib.nullcontext() as session:
            for _ in range(10):
                x.sin_()
            torch.cuda.synchronize()
        events = session.events() if session else []
        say(kernels=sum("sin_kernel" in event.name for event in events))


def ranks():
    """One rank of a torchrun job, with forked loaders. Rank R runs 20 * (R + 1) sine kernels."""
    torch.distributed.init_process_group("gloo")
    x = torch.ones(1024, device="cuda")
    for _ in torch.utils.data.DataLoader(range(20), num_workers=2, multiprocessing_context="fork"):
        for _ in range(torch.distributed.get_rank() + 1):
            x.sin_()
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
