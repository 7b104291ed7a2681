"""Real PyTorch on the CPU, with an operator that calls the fake driver. The argument is `eager` or `compiled`."""

import sys

import torch
from synthetic_gpu import launch


@torch.library.custom_op("synthetic::scale", mutates_args=())
def scale(x: torch.Tensor) -> torch.Tensor:
    launch(b"scale_kernel", x.shape[1])
    return x * 2


scale.register_fake(torch.empty_like)


class Scale(torch.nn.Module):
    def forward(self, x):
        return scale(x)


class Mlp(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = Scale(), Scale()
        self.weight = torch.nn.Parameter(torch.ones(8, 16))

    def forward(self, x):
        return self.down(self.up(x) @ self.weight) @ self.weight.T


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(torch.nn.ModuleDict({"mlp": Mlp()}) for _ in range(2))

    def forward(self, x):
        for layer in self.layers:
            x = layer["mlp"](x)
        return x


model = torch.compile(Model()) if sys.argv[1] == "compiled" else Model()
with torch.no_grad():
    for _ in range(3):
        model(torch.ones(4, 8))
