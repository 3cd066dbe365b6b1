"""What the checks against real peers share: the binary, the corpus, and a second reader of Chrome JSON."""

import csv
import gzip
import io
import json
import os
import subprocess
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TRACEREEL = Path(os.environ.get("TRACEREEL", ROOT / "target/release/tracereel")).resolve()
CORPUS = Path(os.environ.get("TRACEREEL_CORPUS", ROOT.parent / "shared/corpus")).resolve()
CASES = ROOT / "tests/cases"
TRACE_SQL = ROOT / "tests/tools/trace-sql"


def corpus(*folders):
    files = sorted(path for folder in folders for path in (CORPUS / folder).iterdir())
    assert files, f"no traces under {CORPUS}"
    return files


def name_of(path):
    return path.name


def run(*args, status=0):
    done = subprocess.run([TRACEREEL, *map(str, args)], capture_output=True, check=False)
    assert done.returncode == status, done.stderr.decode()
    return done


def plain_bytes(path):
    data = path.read_bytes()
    return gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data


def events_of(data):
    """The events of Chrome JSON, with `ts` and `dur` as exact nanoseconds."""

    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    trace = json.loads(data, parse_float=Decimal, parse_constant=refuse)
    events = [event for event in (trace["traceEvents"] if isinstance(trace, dict) else trace) if event]
    is_kokkos = events and isinstance(events[0].get("ts"), str) and events[0].get("cat", "").startswith("[")
    for event in events:
        for key in {"ts", "dur"} & event.keys():
            event[key] = int(
                (Decimal(event[key]) * (1 if is_kokkos else 1000)).to_integral_value(ROUND_HALF_UP)
            )
    return events


def converted(path):
    return events_of(run("convert", path, "-", "--to", "json").stdout)


def query(trace, *statements):
    """The rows of each statement, from Perfetto's trace processor."""
    marked = [f"select 'row' as marker, * from ({statement})" for statement in statements]
    text = subprocess.run([TRACE_SQL, trace, *marked], capture_output=True, check=True).stdout.decode()
    tables = []
    for row in csv.reader(io.StringIO(text, newline="")):
        if row[:1] == ["marker"]:
            tables.append([])
        elif row:
            tables[-1].append(row[1:])
    return tables
