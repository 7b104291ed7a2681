"""Synthetic programs. Each kernel's name states the module path and the line that a capture must find for it."""

import contextlib
import gc
import os
import sys
import threading
import time

from synthetic_gpu import cupti, launch


class Module:
    """What the agent knows of `torch.nn.Module`."""

    def __init__(self, path, **children):
        self.path, self._modules = path, children

    def _call_impl(self):
        # The closure puts `self` into a cell.
        return (lambda: self.forward())()

    def forward(self):
        for child in self._modules.values():
            child._call_impl()
        if not self._modules:
            launch(f"{self.path} {sys._getframe().f_lineno}".encode(), 10)


class Mixin:
    pass


class ShardedModule(Mixin, Module):
    pass


def make_model(names=("up", "down"), layer_count=3):
    def make_layer(prefix):
        return ShardedModule("", mlp=Module("", **{name: Module(f"{prefix}.mlp.{name}") for name in names}))

    return Module("", layers=Module("", **{str(index): make_layer(f"layers.{index}") for index in range(layer_count)}))


@contextlib.contextmanager
def nvtx_range(name):
    cupti.fakePushRange(name.encode())
    yield
    cupti.fakePopRange()


def eager():
    global model
    model = make_model()
    gc.freeze()
    for index in range(4):
        with nvtx_range(f"step {index}"):
            model._call_impl()


def loop():
    """No marker, and no launch between the calls."""
    global model
    model = make_model()
    for _ in range(5):
        model._call_impl()
        time.sleep(0.3)


def threads():
    global model
    model = make_model()
    workers = [threading.Thread(target=lambda: [model._call_impl() for _ in range(50)]) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def generators():
    def generate():
        for _ in range(3):
            launch(f" {sys._getframe().f_lineno}".encode(), 10)
            yield

    def delegate():
        yield from generate()

    async def serve():
        launch(f" {sys._getframe().f_lineno}".encode(), 10)

    list(delegate())
    with contextlib.suppress(StopIteration):
        serve().send(None)


def recursion():
    def descend(depth):
        return descend(depth - 1) if depth else launch(f" {sys._getframe().f_lineno}".encode(), 10)

    sys.setrecursionlimit(5000)
    for depth in (3000, 2, 300):
        descend(depth)


def fork():
    global model
    model = make_model()
    model._call_impl()
    if os.fork() == 0:
        del model
        gc.collect()
        sys.exit(0)
    assert os.wait()[1] == 0
    model._call_impl()


def collected():
    """Models and code objects whose addresses are used again under other names, before and after they are named."""
    for index in range(60):
        model = make_model((f"a{index}", f"b{index}"), 1)
        model._call_impl()
        if index < 4:
            time.sleep(0.5)
        del model
        source = "\n" * index + f"launch(b' {index + 1}', 10)"
        exec(compile(source, "gener\u00e4ted\u20ac.py", "exec"), {"launch": launch})


def shutdown():
    """Daemon threads go on launching while the interpreter frees their frames."""

    def serve():
        while True:
            make_model()._call_impl()

    for _ in range(2):
        threading.Thread(target=serve, daemon=True).start()
    time.sleep(0.05)


class Sampler(Module):
    def forward(self):
        launch(b"head 0", 7)
        with nvtx_range("top_k"):
            launch(b"sort", 5)


def ranges():
    """A range inside a module names its kernels; one around the model does not."""
    global model
    model = Module("", body=Module("body"), head=Sampler("head"))
    with nvtx_range("request"):
        model._call_impl()
        cupti.fakeBeginCapture()
        model._call_impl()
        cupti.fakeEndCapture()
    cupti.fakeReplayGraph()


class Linear(Module):
    def forward(self):
        with nvtx_range(f"aten::mm, seq = {self.path}, op_id = {self.path}"):
            launch(b"forward_gemm", 10)


def backward():
    """Operators as `emit_nvtx` writes them. Autograd's thread has no module on its stack."""

    def run_backward():
        for sequence in (2, 1):
            with nvtx_range(f"MmBackward0, seq = {sequence}, op_id = {10 - sequence}"):
                launch(b"backward_gemm", 20 * sequence)

    global model
    model = Module("", up=Linear(1), down=Linear(2))
    model._call_impl()
    worker = threading.Thread(target=run_backward)
    worker.start()
    worker.join()


def graph():
    global model
    model = make_model()
    cupti.fakeBeginCapture()
    model._call_impl()
    cupti.fakeEndCapture()
    print(os.getpid(), flush=True)
    while True:
        cupti.fakeReplayGraph()
        time.sleep(0.005)


WRAPPER = """import torch._inductor
triton_poi_fused_relu_0 = async_compile.triton('triton_poi_fused_relu_0', '''
def triton_poi_fused_relu_0(): pass
''')

def call(args):
    # Topologically Sorted Source Nodes: [linear], Original ATen: [aten.mm]
    extern_kernels.mm(
        b"gemm", 10)
    # Topologically Sorted Source Nodes: [relu], Original ATen: [aten.relu]
    triton_poi_fused_relu_0.run(b"triton_poi_fused_relu_0", 20)
    # Topologically Sorted Source Nodes: [linear_1], Original ATen: [aten.mm]
    extern_kernels.mm(b"gemm", 30)
"""


def wrapper():
    """A synthetic wrapper, called and then replayed."""
    stub = type("Stub", (), {"mm": launch, "run": launch, "triton": lambda *_: stub})
    sys.modules["torch"] = sys.modules["torch._inductor"] = stub
    with open("wrapper.py", "w") as file:
        file.write(WRAPPER)
    names = {"async_compile": stub, "extern_kernels": stub}
    exec(compile(WRAPPER, os.path.abspath("wrapper.py"), "exec"), names)
    names["call"]([])
    cupti.fakeBeginCapture()
    names["call"]([])
    cupti.fakeEndCapture()
    cupti.fakeReplayGraph()


globals()[sys.argv[1]]()
