"""Times every command, source and sink on each trace, with a column for each: width.py BINARY TRACE...

The Rust API is timed if `examples/time_api` is beside the binary, and Python if the package is installed.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import Command, Cost, best, plain_copy


def commands(binary: str, trace: Path, scratch: Path) -> dict[str, Command]:
    capture, packets, zstd = scratch / "t.reel", scratch / "t.pftrace", scratch / "t.zst"
    for output in (capture, packets):
        subprocess.run([binary, "convert", trace, output], check=True, stderr=subprocess.DEVNULL)
    subprocess.run(["zstd", "-q3", trace, "-o", zstd], check=True)
    window = ["--from", "1ms", "--to", "11ms"]
    return {
        "zstd -3": ["zstd", "-3", f"-T{os.cpu_count()}", "-c", trace],
        "zstd -d": ["zstd", "-dc", zstd],
        "gzip -6": ["gzip", "-6", "-c", trace],
        "pack": [binary, "pack", trace, "-o", "-"],
        "unpack": [binary, "unpack", capture, "-o", "-"],
        "verify": [binary, "verify", capture],
        "recover": [binary, "recover", capture, "-o", "-"],
        "info capture": [binary, "info", capture],
        "info JSON": [binary, "info", trace],
        **{
            f"capture to {to}": [binary, "convert", capture, "-", "--to", to]
            for to in ("json", "json.gz", "pftrace", "parquet", "ndjson")
        },
        "JSON to pftrace, 1 thread": [binary, "convert", "-j1", trace, "-", "--to", "pftrace"],
        "pftrace to json": [binary, "convert", packets, "-", "--to", "json"],
        "pack pftrace": [binary, "pack", packets, "-o", "-"],
        "stats capture": [binary, "stats", capture],
        "stats JSON": [binary, "stats", trace],
        "diff": [binary, "diff", capture, capture],
        "cut 10 ms": [binary, "cut", capture, *window, "-o", "-", "--format", "reel"],
        "merge two": [binary, "merge", capture, capture, "-o", "-", "--format", "reel"],
        "replay": [binary, "replay", capture],
    }


def python_calls(trace: Path, scratch: Path) -> dict[str, Callable[[], object]]:
    import pyarrow
    import tracereel

    capture = scratch / "t.reel"
    return {
        "pack": lambda: tracereel.pack(trace, os.devnull),
        "stats": lambda: tracereel.stats(capture),
        "read": lambda: sum(
            batch.num_rows for batch in pyarrow.RecordBatchReader.from_stream(tracereel.read(capture))
        ),
    }


def costs(binary: str, trace: Path, scratch: Path) -> Iterator[tuple[str, Cost]]:
    runs = 5 if trace.stat().st_size < 100_000_000 else 1
    for name, command in commands(binary, trace, scratch).items():
        yield name, best(runs, command)[0]
    if (example := Path(binary).parent / "examples/time_api").exists():
        for line in subprocess.run(
            [example, trace, scratch], check=True, capture_output=True, text=True
        ).stdout.splitlines():
            name, seconds = line.split("\t")
            yield f"Rust: {name}", Cost(float(seconds), 0)
    for name, call in python_calls(trace, scratch).items() if importlib.util.find_spec("tracereel") else ():
        times = []
        for _ in range(runs):
            started = time.perf_counter()
            call()
            times.append(time.perf_counter() - started)
        yield f"Python: {name}", Cost(min(times), 0)


def main(binary: str, *traces: str) -> None:
    table: dict[str, list[str]] = {"": []}
    for path in traces:
        with tempfile.TemporaryDirectory() as scratch:
            trace = plain_copy(Path(path), Path(scratch))
            table[""].append(f"{trace.name[:12]} {trace.stat().st_size / 1e6:.0f} MB")
            for name, cost in costs(binary, trace, Path(scratch)):
                memory = f"{cost.peak_mb:4.0f} MB" if cost.peak_mb else ""
                table.setdefault(name, []).append(f"{cost.seconds * 1000:.0f} ms {memory:7}")
    for name, cells in table.items():
        print(f"{name:26}", *(f"{cell:>21}" for cell in cells))


if __name__ == "__main__":
    main(*sys.argv[1:])
