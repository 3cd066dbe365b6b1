"""The installed package, with real PyTorch, pyarrow, pandas, Polars and DuckDB."""

import gzip
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import duckdb
import polars
import pyarrow
import pyarrow.compute
import pytest
import torch
import tracereel

TESTS = Path(__file__).parents[2] / "tests"
TRACE = TESTS / "traces/transformer.json.gz"


def test_pack_and_unpack_give_the_bytes_back(tmp_path):
    shutil.copy(TRACE, tmp_path)
    (capture,) = tracereel.pack(tmp_path, remove=True)
    assert list(tmp_path.iterdir()) == [capture]
    assert tracereel.unpack(capture)[0].read_bytes() == gzip.decompress(TRACE.read_bytes())


def test_pack_names_what_it_passes_over_and_can_run_again(tmp_path):
    shutil.copy(TRACE, tmp_path)
    (tmp_path / "job.log").write_text("done")
    for remove in (False, True):
        with pytest.warns(tracereel.TraceWarning, match="job.log: skipped"):
            assert tracereel.pack(tmp_path, remove=remove) == [tmp_path / "transformer.json.reel"]
    assert not (tmp_path / TRACE.name).exists()


def test_rows_that_expand_past_one_window_all_arrive(tmp_path):
    event = '{"ph":"X","name":"op","ts":%d,"dur":1,"args":{"stack":"' + "x" * 100_000 + '"}}\n'
    with (tmp_path / "long.json").open("w") as trace:
        trace.writelines(event % index for index in range(1200))
    table = pyarrow.table(tracereel.read(tmp_path / "long.json"))
    assert table["start_ns"].num_chunks > 1
    assert table["start_ns"].to_pylist() == list(range(0, 1_200_000, 1000))


def test_every_engine_reads_the_same_rows():
    events = tracereel.read(TRACE, step=2, type="cpu_op")
    total = 10_445_268
    assert pyarrow.compute.sum(pyarrow.table(events)["duration_ns"]).as_py() == total
    assert events.to_pandas()["duration_ns"].sum() == total
    assert polars.DataFrame(events)["duration_ns"].sum() == total
    assert duckdb.sql("select sum(duration_ns) from events").fetchall() == [(total,)]


def test_stats_count_an_operator_inside_its_namesake_once():
    rows = tracereel.stats(TRACE, step=2, type="cpu_op")["rows"]
    assert sum(row["total_ns"] for row in rows) == 10_298_642


def test_pandas_keeps_every_nanosecond():
    frame = tracereel.read(TESTS / "cases/ns-with-base-time.json").to_pandas()
    assert list(frame["start_ns"]) == [1790857025123456789, 1790857025123456790]


def test_failures_are_ordinary_exceptions(tmp_path):
    with pytest.raises(FileNotFoundError, match="nothing.json"):
        tracereel.read(tmp_path / "nothing.json")
    with pytest.raises(tracereel.TraceError, match="there are steps: 2..3"):
        tracereel.read(TRACE, step=99)
    with pytest.raises(TypeError, match="stepp"):
        tracereel.read(TRACE, stepp=2)
    with pytest.warns(tracereel.DamageWarning, match="cut short"):
        tracereel.convert(TESTS / "cases/truncated-mid-event.json", tmp_path / "out.json")


def test_ctrl_c_stops_work_that_has_released_the_gil(tmp_path):
    # A shell has its background jobs ignore the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    endless = tmp_path / "endless.json"
    os.mkfifo(endless)

    def feed():
        with open(endless, "wb", buffering=0) as pipe:
            try:
                pipe.write(b"[" + b'{"ph":"i","ts":1},' * 100_000)
                os.kill(os.getpid(), signal.SIGINT)
                for _ in range(100_000):
                    pipe.write(b'{"ph":"i","ts":1},' * 10_000)
            except BrokenPipeError:
                pass

    threading.Thread(target=feed, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        tracereel.convert(endless, tmp_path / "out.reel")
    assert list(tmp_path.iterdir()) == [endless]


def profile_two_cycles(folder):
    schedule = torch.profiler.schedule(wait=0, warmup=1, active=1, repeat=2)
    with torch.profiler.profile(schedule=schedule, on_trace_ready=tracereel.trace_handler(folder)) as profile:
        for _ in range(4):
            torch.ones(8, 8) @ torch.ones(8, 8)
            profile.step()
    return sorted(folder.iterdir())


def test_the_handler_leaves_one_capture_per_cycle(tmp_path):
    captures = profile_two_cycles(tmp_path / "traces")
    assert [capture.suffix for capture in captures] == [".reel", ".reel"]
    assert [tracereel.stats(capture, name="^aten::mm$")["rows"][0]["count"] for capture in captures] == [1, 1]


def test_the_json_stays_if_packing_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(tracereel.time, "time_ns", lambda: 7)
    with pytest.warns(tracereel.TraceWarning, match="stays as JSON.*exists already"):
        files = profile_two_cycles(tmp_path)
    assert [file.suffix for file in files] == [".json", ".reel"]


def test_the_command_comes_with_the_package():
    done = subprocess.run(
        [Path(sys.executable).with_name("tracereel"), "info", TRACE], capture_output=True, check=True
    )
    assert b"cpu_op" in done.stdout
