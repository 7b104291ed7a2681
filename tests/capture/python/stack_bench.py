"""What a Python stack of 60 frames adds to a launch. Compare `capture -o DIR` with and without `--no-stacks`."""

import statistics
import time

from synthetic_gpu import launch


class Module:
    def __init__(self, depth):
        self._modules = {"a": Module(depth - 1), "b": Module(depth - 1)} if depth else {}

    def _call_impl(self):
        if not self._modules:
            start = time.perf_counter_ns()
            launch(b"kernel", 0)
            times.append(time.perf_counter_ns() - start)
        self.forward()

    def forward(self):
        for child in self._modules.values():
            child._call_impl()


def descend(depth):
    return descend(depth - 1) if depth else model._call_impl()


times = []
model = Module(8)
for _ in range(200):
    descend(41)
print(f"median launch: {statistics.median(times):.0f} ns")
