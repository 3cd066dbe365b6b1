"""Merges and summarises 128 and 1,024 copies of one rank, with few open files: ranks.py BINARY TRACE."""

import re
import resource
import sys
import tempfile
from pathlib import Path

from harness import measure, plain_copy


def main(binary: str, path: str) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    with tempfile.TemporaryDirectory() as scratch:
        text, ranks = plain_copy(Path(path), Path(scratch)).read_bytes(), Path(scratch, "ranks")
        ranks.mkdir()
        for first, count in ((0, 128), (128, 1024)):
            for rank in range(first, count):
                (ranks / f"{rank}.json").write_bytes(
                    re.sub(rb'"rank": \d+', b'"rank": %d' % rank, text, count=1)
                )
            for name, arguments in {
                "merge to a capture": ["merge", "-o", "-", "--format", "reel"],
                "merge to Perfetto": ["merge", "-o", "-", "--format", "pftrace"],
                "stats": ["stats"],
            }.items():
                cost = measure([binary, *arguments, ranks])
                print(f"{count:5} ranks, {name}: {cost.seconds:.2f} s, {cost.peak_mb:.0f} MB", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
