"""Real traces through every command, judged by an independent reading, DuckDB and HolisticTraceAnalysis."""

import json
import os
from collections import Counter, defaultdict

import duckdb
import pytest
from peers import CORPUS, converted, corpus, events_of, name_of, plain_bytes, query, run

DLRM = sorted((CORPUS / "kineto").glob("nv-dlrm-8rank-r*.json"))
LAUNCHES = ("cuda_runtime", "cuda_driver")


def stats(*args):
    return json.loads(run("stats", "--json", *args).stdout)


def time_inside_namesakes(events):
    """By name, the time of the spans that lie within another of their name and category on their track."""
    spans = defaultdict(list)
    for event in events:
        if event["ph"] == "X" and event.get("cat", "").lower() != "kernel" and event["ts"]:
            key = event["name"], event.get("cat"), str(event.get("pid")), str(event.get("tid"))
            spans[key].append((event["ts"], max(event["dur"], 0)))
    inside = Counter()
    for (name, *_), namesakes in spans.items():
        covered_until = 0
        for start, duration in sorted(namesakes, key=lambda span: (span[0], -span[1])):
            if start + duration <= covered_until:
                inside[name] += duration
            covered_until = max(covered_until, start + duration)
    return inside


@pytest.mark.parametrize("trace", corpus("kineto", "chrome"), ids=name_of)
def test_json_comes_back_exactly_and_converts_to_the_same_events(trace, tmp_path):
    run("pack", trace, "-o", tmp_path / "trace.reel")
    assert run("unpack", tmp_path / "trace.reel", "-o", "-").stdout == plain_bytes(trace)
    assert converted(tmp_path / "trace.reel") == events_of(plain_bytes(trace))


@pytest.mark.parametrize("trace", corpus("kineto"), ids=name_of)
def test_stats_equal_an_exact_sum(trace):
    counts, sums = Counter(), Counter()
    for event in events_of(plain_bytes(trace)):
        if event["ph"] == "X":
            counts[event["name"]] += 1
            sums[event["name"]] += max(event["dur"], 0)
    rows_of_name = defaultdict(list)
    for row in stats(trace)["rows"]:
        rows_of_name[row["name"]].append(row)
    assert {name: sum(row["count"] for row in rows) for name, rows in rows_of_name.items()} == counts
    recursion = time_inside_namesakes(events_of(plain_bytes(trace)))
    for name, rows in rows_of_name.items():
        # A mean is rounded down, and takes in the recursion that a total leaves out.
        assert 0 <= sums[name] - sum(row["mean_ns"] * row["count"] for row in rows) < counts[name]
        assert sum(row["total_ns"] for row in rows) == sums[name] - recursion[name], name


@pytest.mark.parametrize("trace", corpus("kineto"), ids=name_of)
def test_the_total_is_the_same_however_rows_are_grouped(trace, tmp_path):
    run("pack", trace, "-o", tmp_path / "trace.reel")
    groupings = ("name", "type", "device", "stream", "rank", "step", "dtype")
    assert len({stats(tmp_path / "trace.reel", "--by", by)["total_ns"] for by in groupings}) == 1


@pytest.mark.parametrize("name", ["nv-hta-df-index", "nv-nccl-metadata", "rocm-mi300-ddp-resnet18"])
def test_hta_loads_our_json_and_agrees_on_kernels_and_idle_time(name, tmp_path):
    os.environ["HTA_DISABLE_NS_ROUNDING"] = "1"
    from hta.trace_analysis import TraceAnalysis

    run("convert", CORPUS / f"kineto/{name}.json.gz", tmp_path / "trace.json")
    analysis = TraceAnalysis(trace_dir=str(tmp_path), include_last_profiler_step=True)
    ((rank, frame),) = analysis.t.traces.items()
    kernels = frame[frame["cat"] == analysis.t.symbol_table.sym_index["kernel"]]
    (breakdown,) = analysis.get_temporal_breakdown(visualize=False).to_dict("records")

    # HTA keeps only what the profiler steps launched.
    steps = json.loads(run("info", "--json", tmp_path / "trace.json").stdout)["steps"]
    scope = ["--step", f"{steps[0]}..{steps[-1]}"] if steps else []
    rows = stats(tmp_path / "trace.json", "--type", "kernel", *scope)["rows"]
    (device,) = stats(tmp_path / "trace.json", *scope)["devices"]
    assert sum(row["count"] for row in rows) == len(kernels)
    assert sum(row["total_ns"] for row in rows) == pytest.approx(kernels["dur"].sum() * 1000, rel=1e-6)
    assert device["idle_ns"] == pytest.approx(breakdown["idle_time(us)"] * 1000, rel=1e-4)
    assert device["busy_ns"] + device["idle_ns"] == pytest.approx(
        breakdown["kernel_time(us)"] * 1000, rel=1e-4
    )
    assert (device["rank"] or 0) == rank


def test_merged_ranks_have_the_sum_of_their_slices_and_no_arrow_between_them(tmp_path):
    def counts(*inputs):
        run(*inputs)
        (rows,) = query(inputs[-1], "select (select count(*) from slice), (select count(*) from flow)")
        return [int(count) for count in rows[0]]

    assert len(DLRM) == 8
    ranks = [counts("convert", "-f", rank, tmp_path / "rank.pftrace") for rank in DLRM]
    assert counts("merge", *DLRM, "-o", tmp_path / "all.pftrace") == [
        sum(column) for column in zip(*ranks, strict=True)
    ]
    rank_of = """(select substr(p.name, 1, 6) from slice s left join thread_track tt on tt.id = s.track_id
        left join thread using (utid) left join process_track pt on pt.id = s.track_id
        join process p on p.upid = coalesce(thread.upid, pt.upid) where s.id = {})"""
    ends = f"select distinct {rank_of.format('slice_out')}, {rank_of.format('slice_in')} from flow order by 1"
    assert query(tmp_path / "all.pftrace", ends) == [[[f"rank {rank}"] * 2 for rank in range(8)]]


def as_json(*args):
    """A command's output, with times as they are spelt and top-level values in any order."""
    return json.loads(run(*args).stdout, parse_float=str)


READABLE = corpus("kineto", "chrome", "serving", "nsight", "nsys", "amd") + [
    trace for trace in corpus("perfetto") if json.loads(run("info", "--json", trace).stdout)["events"]
]


@pytest.mark.parametrize("trace", READABLE, ids=name_of)
def test_a_rank_comes_back_from_a_merge_exactly(trace, tmp_path):
    expected = as_json("convert", trace, "-", "--to", "json")
    ranks = json.loads(run("info", "--json", trace).stdout)["ranks"]
    other = {"traceEvents": [{"ph": "s", "id": 77, "ts": 5, "pid": 1}], "baseTimeNanoseconds": -3}
    other["distributedInfo"] = {"rank": 1 if ranks == [0] else 0}
    (tmp_path / "other.json").write_text(json.dumps(other))
    devices = []
    for merged in (tmp_path / "merged.json", tmp_path / "merged.reel"):
        run("merge", tmp_path / "other.json", trace, "-o", merged)
        devices.append(json.loads(run("info", "--json", merged).stdout)["devices"])
        if len(ranks) <= 1:
            rank = ranks[0] if ranks else 1
            assert as_json("cut", merged, "--rank", rank, "-o", "-", "--format", "json") == expected
    assert devices[0] == devices[1]
    members = json.loads((tmp_path / "merged.json").read_bytes(), object_pairs_hook=list)
    assert len(dict(members)) == len(members)


@pytest.mark.parametrize("trace", corpus("kineto"), ids=name_of)
def test_replay_gives_the_rows_of_convert(trace):
    replayed = run("replay", trace).stdout.splitlines()
    assert Counter(replayed) == Counter(run("convert", trace, "-", "--to", "ndjson").stdout.splitlines())


@pytest.mark.parametrize(
    "name", ["nv-hta-df-index", "nv-hta-diff-control", "nv-nccl-metadata", "rocm-mi250-minitoy"]
)
def test_cutting_every_step_yields_each_launched_kernel_once(name, tmp_path):
    def kernels(events):
        return [
            (event["args"]["correlation"], event["ts"]) for event in events if event.get("cat") == "kernel"
        ]

    run("pack", CORPUS / f"kineto/{name}.json.gz", "-o", tmp_path / "trace.reel")
    events = converted(tmp_path / "trace.reel")
    steps = [e for e in events if e["name"].startswith("ProfilerStep#") and e["cat"] != "gpu_user_annotation"]
    launches = [event for event in events if event.get("cat") in LAUNCHES]
    within = {
        e["args"]["correlation"] for e in launches if any(0 <= e["ts"] - s["ts"] < s["dur"] for s in steps)
    }
    found = []
    for step in steps:
        number = step["name"].split("#")[1]
        found += kernels(
            events_of(
                run("cut", tmp_path / "trace.reel", "--step", number, "-o", "-", "--format", "json").stdout
            )
        )
    assert found
    assert sorted(found) == sorted(kernel for kernel in kernels(events) if kernel[0] in within)


def test_duckdb_queries_a_data_set_and_ndjson_has_the_same_rows(tmp_path):
    (tmp_path / "ranks").mkdir()
    for rank in DLRM:
        run("pack", rank, "-o", f"{tmp_path}/ranks/")
    run("convert", tmp_path / "ranks", tmp_path / "set.parquet")
    totals = (
        f"select rank, sum(duration_ns) from '{tmp_path}/set.parquet/*/*.parquet' "
        "where type = 'kernel' group by 1 order by 1"
    )
    expected = [
        sum(e["dur"] for e in events_of(plain_bytes(rank)) if e.get("cat") == "kernel") for rank in DLRM
    ]
    assert duckdb.sql(totals).fetchall() == list(enumerate(expected))

    run("convert", DLRM[3], tmp_path / "one.parquet")
    table = duckdb.sql(f"from '{tmp_path}/one.parquet'")
    rows = [
        {key: value for key, value in zip(table.columns, row, strict=True) if value is not None}
        for row in table.fetchall()
    ]
    for row in rows:
        row.update({key: json.loads(row[key]) for key in {"args", "attributes"} & row.keys()})
    assert rows == [
        json.loads(line) for line in run("convert", DLRM[3], "-", "--to", "ndjson").stdout.splitlines()
    ]
