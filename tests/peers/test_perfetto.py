"""Both directions of the Perfetto conversion, judged by Perfetto's own trace processor."""

import subprocess
import zlib
from collections import Counter, defaultdict

import pytest
from peers import CASES, CORPUS, converted, corpus, events_of, name_of, plain_bytes, query, run

FAULTS = "select name, value from stats where severity in ('error', 'data_loss') and value > 0"
SLICES = "select coalesce(name, ''), count(*), sum(max(dur, 0)) from slice {} group by 1"
ARROWS = "select count(*) from flow"
SAMPLES = "select count(*) from counter {}"


def track_of(event):
    return str(event.get("pid")), str(event.get("tid"))


def id_of(event):
    scoped = event.get("id2", {})
    owner = event.get("pid") if "local" in scoped else None
    return event.get("cat"), event.get("scope"), owner, str(next(iter(scoped.values()), event.get("id")))


def slices_of(events):
    """By name, the count and total nanoseconds of everything that Perfetto calls a slice."""
    counts, totals, stacks = Counter(), Counter(), defaultdict(list)
    for event in sorted((event for event in events if "ts" in event), key=lambda event: event["ts"]):
        phase, name = event.get("ph"), event.get("name", "")
        stack = stacks[track_of(event) if phase in ("B", "E") else id_of(event)]
        if phase in ("X", "i", "I", "R", "n", "T", "p", "B", "b", "S"):
            counts[name] += 1
            totals[name] += max(event.get("dur", 0), 0) if phase == "X" else 0
        if phase in ("B", "b", "S"):
            stack.append(event)
        elif phase in ("E", "e", "F") and stack:
            named = [index for index, begin in enumerate(stack) if begin.get("name") == name]
            begin = stack.pop(named[-1] if named else -1)
            totals[begin.get("name", "")] += event["ts"] - begin["ts"]
    return {name: (count, totals[name]) for name, count in counts.items()}


def arrows_of(events, steps_can_open=True):
    """Ends and steps that have a start, where both are on a track with a slice to hold them."""
    first, last = {}, {}
    for event in events:
        if event.get("ph") in ("X", "B") or (
            event.get("ph") in ("i", "I", "R") and event.get("s", "t") == "t"
        ):
            track = track_of(event)
            first[track] = min(first.get(track, event["ts"]), event["ts"])
            last[track] = max(last.get(track, event["ts"]), event["ts"])
    flows = defaultdict(list)
    for event in events:
        phase, track = event.get("ph"), track_of(event)
        if phase in ("s", "t", "f") and track in first:
            binds_to_next = phase == "f" and event.get("bp") != "e"
            if event["ts"] <= last[track] if binds_to_next else event["ts"] >= first[track]:
                flows[id_of(event), event.get("name")].append((event["ts"], "stf".index(phase)))
        elif "bind_id" in event and (event.get("flow_in") or event.get("flow_out")):
            flows[event["bind_id"]].append(
                (event["ts"], (1 if event.get("flow_out") else 2) * ("flow_in" in event))
            )
    arrows = 0
    for points in flows.values():
        roles = [role for _, role in sorted(points)]
        opening = next((index for index, role in enumerate(roles) if role <= steps_can_open), None)
        if opening is not None:
            arrows += sum(role > 0 for role in roles[opening + 1 :]) + opening * (
                steps_can_open and 0 in roles
            )
    return arrows


def samples_of(events):
    return sum(len(event.get("args", {})) for event in events if event.get("ph") == "C")


def as_slices(rows):
    return {name: (int(count), int(total)) for name, count, total in rows}


@pytest.mark.parametrize("trace", corpus("kineto", "chrome"), ids=name_of)
def test_perfetto_reads_what_the_json_says(trace, tmp_path):
    run("convert", trace, tmp_path / "out.pftrace")
    faults, slices, arrows, samples = query(
        tmp_path / "out.pftrace", FAULTS, SLICES.format(""), ARROWS, SAMPLES.format("")
    )
    events = events_of(plain_bytes(trace))
    assert faults == []
    assert as_slices(slices) == slices_of(events)
    assert (int(arrows[0][0]), int(samples[0][0])) == (arrows_of(events), samples_of(events))


@pytest.mark.parametrize("trace", corpus("perfetto"), ids=name_of)
def test_we_read_the_track_events_that_perfetto_reads(trace):
    from_track_events = (
        "join track t on t.id = track_id "
        "where extract_arg(t.source_arg_set_id, 'source') in ('descriptor', 'chrome') or {}"
    )
    slices, arrows, samples = query(
        trace,
        SLICES.replace("coalesce(name", "coalesce(slice.name").format(
            from_track_events.format("category is not null")
        ),
        ARROWS + " join slice on slice.id = slice_out where category is not null",
        # A thread's own clock is read as `tts` and `tdur`, as in Chrome's JSON.
        SAMPLES.format(
            "join track t on t.id = track_id where t.type like '%track_event' and t.name != 'thread_time'"
        ),
    )
    if not slices:
        assert (
            b"no events that can be converted" in run("convert", trace, "-", "--to", "json", status=1).stderr
        )
        return
    events = converted(trace)
    ours, theirs = slices_of(events), as_slices(slices)
    # This version of Perfetto pairs legacy async events by name, where their ids say otherwise.
    for name in {event["name"] for event in events if event["ph"] == "S"}:
        ours[name], theirs[name] = ours[name][0], theirs[name][0]
    assert ours == theirs
    # Perfetto drops legacy steps that precede a start, and legacy counters (with `id2`). We keep both.
    assert arrows_of(events, steps_can_open=False) == int(arrows[0][0])
    assert samples_of(event for event in events if "id2" not in event) == int(samples[0][0])


def packets_of(data):
    """A trace's bytes with its deflated packets opened."""

    def varint(at):
        value = shift = 0
        while data[at] & 0x80:
            value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
        return value | data[at] << shift, at + 1

    parts, at = [], 0
    while at < len(data):
        length, start = varint(at + 1)
        is_deflated = data[start : start + 2] == b"\x92\x03"
        parts.append(
            zlib.decompress(data[varint(start + 2)[1] : start + length])
            if is_deflated
            else data[at : start + length]
        )
        at = start + length
    return b"".join(parts)


@pytest.mark.parametrize("trace", corpus("perfetto"), ids=name_of)
def test_perfetto_files_pack_exactly_and_small(trace, tmp_path):
    packets, capture = packets_of(plain_bytes(trace)), tmp_path / "trace.reel"
    run("pack", trace, "-o", capture)
    assert run("unpack", capture, "-o", "-").stdout == packets
    if len(packets) > 100_000:
        peer = subprocess.run(["zstd", "-19", "-c"], input=packets, capture_output=True, check=True).stdout
        # zstd stores no digest of 128 bits, time or writer, and they weigh in a capture of 10 KB.
        provenance_bytes = 150
        assert len(peer) / (capture.stat().st_size - provenance_bytes) >= 1.2


def test_large_pytorch_traces_are_smaller_than_gzipped_json(tmp_path):
    rows = [
        line.split("\t")
        for line in (CORPUS / "sizes.tsv").read_text().splitlines()
        if line.startswith("kineto")
    ]
    assert rows
    for name, _, gzipped, *_ in rows:
        run("convert", "-f", CORPUS / name, tmp_path / "out.pftrace")
        assert (tmp_path / "out.pftrace").stat().st_size < int(gzipped), name


def test_crossing_kernels_keep_their_ends_and_arrows(tmp_path):
    run("convert", CASES / "overlap-kernels.json", tmp_path / "out.pftrace")
    kernels, arrows = query(
        tmp_path / "out.pftrace",
        "select s.name, ts, dur, t.name from slice s join track t on t.id = track_id "
        "where category = 'kernel' order by ts",
        "select a.ts, b.name from flow join slice a on a.id = slice_out "
        "join slice b on b.id = slice_in order by 1",
    )
    assert kernels == [
        ["producer", "10000", "10000", "stream 7"],
        ["consumer", "18500", "11500", "stream 7"],
        ["next", "31000", "2000", "stream 7"],
    ]
    assert arrows == [["1000", "producer"], ["4000", "consumer"]]


def test_nested_lists_keep_their_indices(tmp_path):
    (tmp_path / "in.json").write_text(
        '[{"ph":"X","name":"op","pid":1,"tid":1,"ts":-2,"dur":1,"args":{"dims":[[1,2],[],[3]],"n":7}}]'
    )
    report = run("convert", tmp_path / "in.json", tmp_path / "out.pftrace").stderr
    (args,) = query(
        tmp_path / "out.pftrace",
        "select ts, key, display_value from slice join args using (arg_set_id) "
        "where key like 'debug%' order by 2",
    )
    assert args == [
        ["0", "debug.dims[0][0]", "1"],
        ["0", "debug.dims[0][1]", "2"],
        ["0", "debug.dims[2][0]", "3"],
        ["0", "debug.n", "7"],
    ]
    assert b"2000 ns later" in report
