"""Times `tracereel convert` on generated vendor profiles: python imports.py BINARY [KERNELS]."""

import random
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from harness import best

DATA = Path(__file__).parents[1] / "crates"
NAMES = [f"void kernel_{number}<float, {'long, ' * (number % 40)}int>(float*)" for number in range(300)]
RUNS = 3


def launches(count: int) -> Iterator[tuple[int, int, int, int]]:
    """The number, kernel, start and end of each launch of a loop over `NAMES`."""
    noise, now = random.Random(1), 90_000_000_000_000
    for number in range(1, count + 1):
        kernel = number % len(NAMES)
        start = now + noise.randrange(500, 3000)
        now = start + 2000 + 100 * kernel + noise.randrange(500)
        yield number, kernel, start, now


def write_csv(path: Path, count: int) -> None:
    header = (DATA / "amd/tests/data/kernel_trace.csv").read_text().splitlines()[0]
    with path.open("w") as file:
        print(header, file=file)
        file.writelines(
            f'"KERNEL_DISPATCH","Agent 2",1,1,700,{number},{kernel},"{NAMES[kernel]}",{number},'
            f"{start},{end},512,0,24,0,32,256,1,1,{256 * (kernel + 1)},1,1\n"
            for number, kernel, start, end in launches(count)
        )


def write_nsight(path: Path, count: int) -> None:
    process = 50 << 24
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript((DATA / "sqlite/tests/data/nsight.sql").read_text())
        database.executemany("INSERT INTO StringIds VALUES (?, ?)", enumerate(NAMES, 100))
        database.executemany(
            "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL "
            "VALUES (?, ?, 0, 1, 7, ?, ?, ?, 2, 26, ?, 1, 1, 256, 1, 1, 0, 0)",
            ((start, end, 100 + n, process, 100 + k, k + 1) for n, k, start, end in launches(count)),
        )
        database.executemany(
            "INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (?, ?, ?, ?, 3)",
            ((start - 2400, start - 400, process + 51, 100 + n) for n, _, start, _ in launches(count)),
        )


def main(binary: str, count: str = "1000000") -> None:
    for name, write in [("kernel_trace.csv", write_csv), ("nsight.sqlite", write_nsight)]:
        with tempfile.TemporaryDirectory() as folder:
            source, capture = Path(folder, name), Path(folder, "out.reel")
            write(source, int(count))
            ((wall, peak),) = best(RUNS, [binary, "convert", "-f", source, capture])
            print(
                f"{name}: {source.stat().st_size / 1e6:.0f} MB to {capture.stat().st_size / 1e6:.1f} MB, "
                f"{wall:.2f} s, {peak:.0f} MB resident"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
