"""Imported profiles agree with SQL on their database, and with Python's csv on their CSV."""

import csv
import gzip
import json
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest
from peers import CORPUS, TRACEREEL

SCRIPTS = Path(__file__).parents[2] / "crates/formats/vendor/tests/data"

NSIGHT_SPANS = {
    "kernel": "CUPTI_ACTIVITY_KIND_KERNEL",
    "gpu_memcpy": "CUPTI_ACTIVITY_KIND_MEMCPY",
    "gpu_memset": "CUPTI_ACTIVITY_KIND_MEMSET",
    "cuda_runtime": "CUPTI_ACTIVITY_KIND_RUNTIME",
    "user_annotation": "NVTX_EVENTS",
}


def corpus(*patterns):
    paths = sorted(path for pattern in patterns for path in CORPUS.glob(pattern))
    assert paths, f"{CORPUS} has no {patterns}"
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def run(*arguments, stdin=None):
    return subprocess.run([TRACEREEL, *arguments], input=stdin, capture_output=True, check=False)


def events(path, stdin=None):
    done = run("convert", path, "-", "--to", "json", stdin=stdin)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout, parse_float=Decimal)["traceEvents"]


def spans(trace, category):
    return [event for event in trace if event["ph"] == "X" and event["cat"] == category]


def times(found):
    """Each start and end in nanoseconds, so equal counters mean equal counts and totals."""
    return Counter((span["ts"] * 1000, (span["ts"] + span["dur"]) * 1000) for span in found)


def query(path, sql):
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        return database.execute(sql).fetchall()


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def row_times(found):
    return Counter((int(row["Start_Timestamp"]), int(row["End_Timestamp"])) for row in found)


@corpus("nsys/*.sqlite")
def test_nsight_times_agree_with_sql(path):
    trace = events(path)
    tables = {name for (name,) in query(path, "SELECT name FROM sqlite_master")}
    assert spans(trace, "kernel")
    for category, table in NSIGHT_SPANS.items():
        sql = f"SELECT start, end FROM {table} WHERE end IS NOT NULL"
        assert times(spans(trace, category)) == Counter(query(path, sql) if table in tables else [])


@corpus("nsys/*.sqlite")
def test_nsight_kernels_and_copies_agree_with_sql(path):
    trace = events(path)
    kernels = Counter(
        (span["name"], span["dur"] * 1000, span["args"]["stream"], *span["args"]["global size"])
        for span in spans(trace, "kernel")
    )
    sql = """SELECT value, end - start, streamId, gridX * blockX, gridY * blockY, gridZ * blockZ
             FROM CUPTI_ACTIVITY_KIND_KERNEL JOIN StringIds ON id = demangledName"""
    assert kernels == Counter(query(path, sql))
    copied = sum(span["args"]["bytes"] for span in spans(trace, "gpu_memcpy"))
    assert [(copied,)] == query(path, "SELECT sum(bytes) FROM CUPTI_ACTIVITY_KIND_MEMCPY")


@corpus("nsys/*.sqlite")
def test_nsight_flows_agree_with_sql(path):
    trace = events(path)
    starts = {event["id"] for event in trace if event["ph"] == "s"}
    kernels = [span for span in spans(trace, "kernel") if span["args"]["correlation"] in starts]
    sql = """SELECT start, end FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE (globalPid >> 24, correlationId)
             IN (SELECT globalTid >> 24, correlationId FROM CUPTI_ACTIVITY_KIND_RUNTIME)"""
    assert times(kernels) == Counter(query(path, sql))
    assert starts == {event["id"] for event in trace if event["ph"] == "f"}


def test_rocpd_times_agree_with_sql(tmp_path):
    path = tmp_path / "results.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript((SCRIPTS / "rocpd.sql").read_text())
    trace = events(path)
    for category, view in [
        ("kernel", "kernels"),
        ("gpu_memcpy", "memory_copies"),
        ("cuda_runtime", "regions WHERE category LIKE 'HIP%'"),
    ]:
        assert times(spans(trace, category)) == Counter(query(path, f"SELECT start, end FROM {view}"))


@corpus("amd/*kernel-trace.csv")
def test_kernel_trace_agrees_with_csv(path):
    kernels, expected = spans(events(path), "kernel"), rows(path)
    assert times(kernels) == row_times(expected)
    assert [(span["name"], span["args"]["global size"]) for span in kernels] == [
        (row["Kernel_Name"], [int(row[f"Grid_Size_{axis}"]) for axis in "XYZ"]) for row in expected
    ]


@corpus("amd/*counter-collection.csv")
def test_counters_agree_with_csv(path):
    kernels, expected = spans(events(path), "kernel"), rows(path)
    assert times(kernels) == row_times({row["Dispatch_Id"]: row for row in expected}.values())
    by_dispatch = {span["args"]["dispatch"]: span["args"] for span in kernels}
    for row in expected:
        value = by_dispatch[int(row["Dispatch_Id"])][row["Counter_Name"]]
        assert float(value) == float(row["Counter_Value"])


@corpus("amd/*.csv", "nsys/*.sqlite")
def test_gzip_on_a_pipe_and_a_capture_give_the_same_events(path, tmp_path):
    expected = events(path)
    assert events("-", stdin=gzip.compress(path.read_bytes(), 1)) == expected
    assert run("convert", path, tmp_path / "out.reel").returncode == 0
    assert events(tmp_path / "out.reel") == expected


@corpus("amd/*.csv", "nsys/*.sqlite")
def test_pack_points_to_convert(path, tmp_path):
    done = run("pack", path, "-o", tmp_path / "out.reel")
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])
    assert b"tracereel convert" in done.stderr
