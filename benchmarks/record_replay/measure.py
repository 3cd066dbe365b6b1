"""Measures what recording a tiny Kokkos kernel costs, and how fast it is replayed.

Usage: python3 benchmarks/record_replay/measure.py target/release/tracereel
Needs g++, valgrind and Debian's libtrilinos-kokkos-dev.
"""

import argparse
import os
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
COUNTED_KERNELS = 20_000


@dataclass
class Run:
    output: str
    seconds: float
    processor_seconds: float
    peak_megabytes: float


def run(*command: object) -> Run:
    """Runs a command. Its time includes its children's, and its memory is that of the largest process."""
    began = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"{command[0]} failed: {output}")
    return Run(output, time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def instructions_per_kernel(*launcher: object) -> float:
    """The difference between two runs, so that start-up cancels out. The program has one thread."""
    callgrind = ["valgrind", "--tool=callgrind", "--callgrind-out-file=callgrind.out", "./tiny_kernels"]
    outputs = [
        run(*launcher, *callgrind, kernels).output for kernels in (COUNTED_KERNELS, 2 * COUNTED_KERNELS)
    ]
    few, many = (int(re.findall(r"Collected : (\d+)", output)[0]) for output in outputs)
    return (many - few) / COUNTED_KERNELS


def measure(tracereel: Path, sizes: list[int]) -> None:
    kokkos = ["-I/usr/include/trilinos", "-ltrilinos_kokkoscore"]
    run("g++", "-O2", SOURCES / "tiny_kernels.cpp", "-o", "tiny_kernels", *kokkos)
    run("gcc", "-O2", "-shared", "-fPIC", SOURCES / "empty_tool.c", "-o", "empty.so")
    record = [tracereel, "record", "-f", "-o", "run.reel", "--"]
    bare, recorded = instructions_per_kernel(), instructions_per_kernel(*record)
    print(f"Instructions a kernel: {bare:.0f} bare, {recorded - bare:.0f} more when recorded\n")
    print(
        "| Kernels | Bytes each | Record, ns each | Peak MB | Replay, M calls/s | Per CPU second | Peak MB |"
    )
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for kernels in sizes:
        recording = run(*record, "./tiny_kernels", kernels)
        replays = [run(tracereel, "replay", "run.reel", "--kokkos-tool", "empty.so") for _ in range(3)]
        replay = min(replays, key=lambda replay: replay.seconds)
        callbacks = int(replay.output.split()[0])
        if callbacks < 2 * kernels:
            raise SystemExit(f"only {callbacks} callbacks were replayed for {kernels} kernels")
        print(
            f"| {kernels:,} | {Path('run.reel').stat().st_size / kernels:.2f} "
            f"| {recording.seconds * 1e9 / kernels:.0f} | {recording.peak_megabytes:.0f} "
            f"| {callbacks / replay.seconds / 1e6:.1f} | {callbacks / replay.processor_seconds / 1e6:.1f} "
            f"| {replay.peak_megabytes:.0f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracereel", type=Path)
    parser.add_argument("--kernels", type=int, nargs="+", default=[10**6, 10**7, 10**8])
    arguments = parser.parse_args()
    tracereel = arguments.tracereel.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure(tracereel, arguments.kernels)


if __name__ == "__main__":
    main()
