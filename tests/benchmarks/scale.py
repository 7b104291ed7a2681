#!/usr/bin/env python3
"""Time the reports: against the ledger on one trace, or as a job grows.

    scale.py reports TRACE       each report's time over the ledger's
    scale.py ranks DIRECTORY        DIRECTORY's ranks, copied and renumbered to make jobs of 8 to 1,024
"""

import argparse
import gzip
import os
import re
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

PROGRAM = os.environ.get("WARPTALLY", str(Path(__file__).resolve().parents[2] / "build/bin/warptally"))
REPORTS = ["time", "steps", "collectives", "critical-path", "memory", "findings"]
QUERY = "SELECT unit, count(*), sum(dur) FROM activity GROUP BY unit"


def run(*words: str | Path) -> float:
    """Returns the CPU seconds of one command, which other work on the machine hardly changes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([PROGRAM, *words], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def peak_megabytes(*words: str | Path) -> float:
    """Reads the command's own high-water mark while it runs, since rusage would count this script's too."""
    peak = 0
    with subprocess.Popen([PROGRAM, *words]) as child:
        while child.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
            peak = int(found[1]) if found else peak
            time.sleep(0.003)
    return peak * 1024 / 1e6


def compare_reports(trace: Path, rounds: int) -> None:
    commands = {kind: ["report", kind] for kind in ["ledger", *REPORTS]} | {"query": ["query", "--sql", QUERY]}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    # They take turns, so that a noisy machine slows all alike.
    for _ in range(rounds):
        for name, words in commands.items():
            seconds[name].append(run(*words, trace, "-o", os.devnull))
    ledger = statistics.median(seconds["ledger"])
    for name, times in seconds.items():
        print(f"{name:14} {statistics.median(times):7.2f} s {statistics.median(times) / ledger:5.2f} times the ledger")


def tile(sources: list[Path], world: int, directory: Path) -> None:
    """Only a file's head is rewritten; the rest is packed once, and appended as a second gzip member."""
    directory.mkdir()
    for first, source in enumerate(sources):
        text = gzip.decompress(source.read_bytes())
        cut = text.index(b'"traceEvents"')
        events = gzip.compress(text[cut:], 6)
        for rank in range(first, world, len(sources)):
            head = re.sub(rb'"rank": *\d+', b'"rank": %d' % rank, text[:cut])
            head = re.sub(rb'"world_size": *\d+', b'"world_size": %d' % world, head)
            (directory / f"rank{rank}.json.gz").write_bytes(gzip.compress(head) + events)


def grow(source: Path, rounds: int) -> None:
    for world in (8, 64, 256, 1024):
        with tempfile.TemporaryDirectory() as scratch:
            traces, parts = Path(scratch, "traces"), Path(scratch, "parts")
            tile(sorted(source.glob("*.json.gz")), world, traces)
            parts.mkdir()
            # As a task on a cluster would, each part takes one node's eight ranks.
            for first in range(0, world, 8):
                node = [traces / f"rank{rank}.json.gz" for rank in range(first, first + 8)]
                run("report", "ledger", *node, "--part", "-o", parts / f"{first}.json")
            print(f"{world} ranks, in parts of {(parts / '0.json').stat().st_size / 1000:.0f} kB")
            commands = {"merge": ["merge", str(parts)]}
            commands |= {kind: ["report", kind, str(traces)] for kind in ("ledger", "collectives", "critical-path")}
            for name, words in commands.items():
                seconds = statistics.median(run(*words, "-o", os.devnull) for _ in range(rounds))
                print(f"  {name:14} {seconds:7.3f} s {peak_megabytes(*words, '-o', os.devnull):6.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["reports", "ranks"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    (compare_reports if args.what == "reports" else grow)(args.path, args.rounds)


if __name__ == "__main__":
    main()
