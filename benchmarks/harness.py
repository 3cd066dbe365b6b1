"""Times whole processes."""

import gzip
import os
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def measure(command: Command) -> Cost:
    """Runs a command with its output discarded. Peak memory is resident, mapped pages included."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    seconds = time.perf_counter() - started
    # A child's peak starts from its parent's, so one that is no higher is unknown, and given as 0.
    is_known = usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Cost(seconds, usage.ru_maxrss / 1024 if is_known else 0)


def best(runs: int, *commands: Command) -> list[Cost]:
    """The best of several runs of each command. They take turns, so that a busy moment hits them all."""
    rounds = [[measure(command) for command in commands] for _ in range(runs)]
    return [min(costs) for costs in zip(*rounds, strict=True)]


def plain_copy(trace: Path, folder: Path) -> Path:
    """The trace itself, or if it is gzipped a copy in `folder` that is not."""
    if trace.suffix != ".gz":
        return trace
    (folder / trace.stem).write_bytes(gzip.decompress(trace.read_bytes()))
    return folder / trace.stem
