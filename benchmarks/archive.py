"""Pack and unpack beside zstd, on the traces over 4 MB in a folder: archive.py BINARY FOLDER.

Every figure is how many times better tracereel is.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from harness import best, plain_copy

RUNS = 9
SMALLEST_BYTES = 4_000_000
COLUMNS = ("size/raw", "size/zstd19", "pack:1", "unpack:1", "pack:all", "unpack:all")


def ratios(binary: str, trace: Path, scratch: Path) -> list[float]:
    capture, quick, thorough = scratch / "trace.reel", scratch / "3.zst", scratch / "19.zst"
    subprocess.run([binary, "pack", "-f", trace, "-o", capture], check=True, stderr=subprocess.DEVNULL)
    if (
        subprocess.run([binary, "unpack", capture, "-o", "-"], check=True, capture_output=True).stdout
        != trace.read_bytes()
    ):
        sys.exit(f"{trace} did not come back byte for byte")
    subprocess.run(["zstd", "-qf3", trace, "-o", quick], check=True)
    subprocess.run(["zstd", "-qf19", "--long=27", trace, "-o", thorough], check=True)
    row = [peer.stat().st_size / capture.stat().st_size for peer in (trace, thorough)]
    for threads, mode in ((1, "--single-thread"), (os.cpu_count(), f"-T{os.cpu_count()}")):
        pack, compress, unpack, decompress = best(
            RUNS,
            [binary, "pack", f"-j{threads}", trace, "-o", "-"],
            ["zstd", "-3", mode, "-c", trace],
            [binary, "unpack", f"-j{threads}", capture, "-o", "-"],
            ["zstd", "-dc", quick],
        )
        row += [compress.seconds / pack.seconds, decompress.seconds / unpack.seconds]
    return row


def main(binary: str, folder: str) -> None:
    print(f"{'':36}", *(f"{column:>12}" for column in COLUMNS))
    rows = []
    for path in sorted(Path(folder).iterdir()):
        with tempfile.TemporaryDirectory() as scratch:
            trace = plain_copy(path, Path(scratch))
            if trace.stat().st_size >= SMALLEST_BYTES:
                rows.append(ratios(binary, trace, Path(scratch)))
                print(f"{trace.name[:36]:36}", *(f"{ratio:12.2f}" for ratio in rows[-1]), flush=True)
    print(
        f"{'geometric mean':36}", *(f"{geometric_mean(column):12.2f}" for column in zip(*rows, strict=True))
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
