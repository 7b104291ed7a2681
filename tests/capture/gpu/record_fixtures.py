#!/usr/bin/env python3
"""Records the files of tests/fixtures/gpu on an NVIDIA GPU: one small decoder, run in several ways.

usage: record_fixtures.py WARPTALLY OUTPUT_DIRECTORY
"""

import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from torch import nn
from torch.cuda import nvtx
from torch.profiler import ProfilerActivity, profile, schedule

WIDTH, HEAD_COUNT, LAYER_COUNT, VOCABULARY_SIZE, STEP_COUNT = 256, 4, 3, 1000, 3


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.out = nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, x):
        q, k, v = self.qkv(x).unflatten(-1, (3 * HEAD_COUNT, -1)).transpose(1, 2).chunk(3, dim=1)
        return self.out(nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))


class Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.Linear(WIDTH, 4 * WIDTH, bias=False)
        self.down = nn.Linear(4 * WIDTH, WIDTH, bias=False)

    def forward(self, x):
        return self.down(nn.functional.gelu(self.up(x)))


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention_norm, self.attention = nn.LayerNorm(WIDTH), Attention()
        self.mlp_norm, self.mlp = nn.LayerNorm(WIDTH), Mlp()

    def forward(self, x):
        x = x + self.attention(self.attention_norm(x))
        return x + self.mlp(self.mlp_norm(x))


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY_SIZE, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYER_COUNT))
        self.head = nn.Linear(WIDTH, VOCABULARY_SIZE, bias=False)

    def forward(self, tokens):
        x = self.embedding(tokens)
        for layer in self.layers:
            x = layer(x)
        return self.head(x)


def create_model_and_tokens():
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    return Decoder().cuda().bfloat16(), torch.randint(VOCABULARY_SIZE, (2, 128)).cuda()


def warm_up(run_step):
    for _ in range(3):
        run_step()
    torch.cuda.synchronize()


def capture_graph(run_step):
    warm_up(run_step)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run_step()
    return graph


def profile_steps(run_step, path, **options):
    warm_up(run_step)
    with profile(
        activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA],
        schedule=schedule(wait=0, warmup=1, active=STEP_COUNT, repeat=1),
        on_trace_ready=lambda session: session.export_chrome_trace(str(path)),
        record_shapes=True,
        **options,
    ) as session:
        for _ in range(1 + STEP_COUNT):
            run_step()
            torch.cuda.synchronize()
            session.step()


def record_with_profiler(directory):
    model, tokens = create_model_and_tokens()
    compiled = torch.compile(model, fullgraph=True)
    profile_steps(lambda: model(tokens), directory / "eager.json", with_stack=True)
    profile_steps(capture_graph(lambda: model(tokens)).replay, directory / "eager-graph.json")
    profile_steps(lambda: compiled(tokens), directory / "compiled.json")
    profile_steps(capture_graph(lambda: compiled(tokens)).replay, directory / "compiled-graph.json")


def run_annotated_graph():
    import warptally_torch

    model, tokens = create_model_and_tokens()
    with warptally_torch.annotate(model, shapes=True):
        graph = capture_graph(lambda: model(tokens))
    for _ in range(STEP_COUNT):
        with nvtx.range("step"):
            graph.replay()
            torch.cuda.synchronize()


def anonymize(text, work_directory):
    """Removes the names of the recording machine and of its directories."""
    text = re.sub(r'("host_name": *")[^"]*', r"\1host", text)
    for directory in (work_directory, Path(__file__).resolve().parent, Path(torch.__file__).parents[1]):
        text = text.replace(f"{directory}/", "")
    return text


def record_all(warptally, output_directory):
    output_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        work_directory = Path(name)
        cache_directory = work_directory / "inductor"
        command = [sys.executable, str(Path(__file__).resolve())]
        environment = os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(cache_directory)}
        subprocess.run([*command, "--profile", work_directory], env=environment, check=True)
        window_options = ["-o", work_directory, "--range", "^step$", "--count", str(STEP_COUNT)]
        subprocess.run([warptally, "capture", *window_options, "--", *command, "--annotated"], check=True)

        traces = {path.name: path.read_text() for path in work_directory.glob("*.json")}
        capture = (work_directory / "window1-rank0.json.gz").read_bytes()
        traces["captured-graph.json"] = gzip.decompress(capture).decode()
        for file_name, text in traces.items():
            text = anonymize(text, work_directory)
            json.loads(text)
            (output_directory / f"{file_name}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
        (wrapper,) = (text for path in cache_directory.rglob("*.py") if "def call(" in (text := path.read_text()))
        (output_directory / "wrapper.txt").write_text(anonymize(wrapper, work_directory))


def main():
    match sys.argv[1:]:
        case ["--profile", directory]:
            record_with_profiler(Path(directory))
        case ["--annotated"]:
            run_annotated_graph()
        case [warptally, output_directory]:
            record_all(warptally, Path(output_directory))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
