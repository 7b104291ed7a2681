# SPDX-License-Identifier: MIT
"""Puts PyTorch's module paths and operators into NVTX, so that captured kernels read `blocks.3.attn: aten::mm`.

    import warptally_torch

    with warptally_torch.annotate(model):
        serve()  # capture CUDA graphs in here too, so that their replays keep the names
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import torch

__all__ = ["annotate"]


@contextlib.contextmanager
def annotate(*models: torch.nn.Module, operators: bool = True, shapes: bool = False) -> Iterator[None]:
    """Names the modules of `models` on every thread, and operators on this thread and in its backward passes.

    Operators cost time even while nothing records, and shut torch.profiler out of this thread; `operators=False`
    leaves them out. `shapes` adds their input sizes. With several models, paths begin with each one's class.
    """
    if shapes and not operators:
        raise ValueError("shapes belong to operators, so shapes=True needs operators=True")
    with contextlib.ExitStack() as undo:
        for model in models:
            root = type(model).__name__
            for path, module in _modules_to_name(model, root if len(models) > 1 else "", set()):
                hooks = _RangeHooks(f"nn.Module: {path or root}")
                undo.callback(module.register_forward_pre_hook(hooks.push, prepend=True).remove)
                undo.callback(module.register_forward_hook(hooks.pop, always_call=True).remove)
        if operators:
            undo.enter_context(torch.autograd.profiler.emit_nvtx(record_shapes=shapes))
        yield


def _modules_to_name(module: torch.nn.Module, path: str, seen: set[int]) -> Iterator[tuple[str, torch.nn.Module]]:
    """A module that is shared takes its first path."""
    if id(module) in seen or isinstance(module, torch.jit.ScriptModule):
        return
    seen.add(id(module))
    yield path, module
    # Hooks inside compiled code would make it compile again.
    if hasattr(module, "_orig_mod") or getattr(module, "_compiled_call_impl", None) is not None:
        return
    for name, child in module.named_children():
        yield from _modules_to_name(child, f"{path}.{name}" if path else name, seen)


class _OpenRanges(threading.local):
    count = 0


class _RangeHooks:
    """Both do nothing while the compiler traces them, so that they break no graph."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._open = _OpenRanges()

    def __deepcopy__(self, _memo: dict[int, Any]) -> _RangeHooks:
        return self

    def push(self, *_: Any) -> None:
        if not torch.compiler.is_compiling():
            torch.cuda.nvtx.range_push(self._name)
            self._open.count += 1

    def pop(self, *_: Any) -> None:
        # PyTorch calls this even when an earlier hook has raised and `push` never ran.
        if not torch.compiler.is_compiling() and self._open.count > 0:
            self._open.count -= 1
            torch.cuda.nvtx.range_pop()
