//! One trace gives one answer: through every command, as a file or as its capture, at any length.

use serde_json::{Value, json};
use tracereel::model::{Contents, Kind};

use crate::packets::{
    a_batch_of_padding, argument, begin, end, flow, message, number, packet, text,
};
use crate::support::{Folder, column, gzipped};

/// Each row's name, count, total and self time.
fn totals(folder: &Folder, input: &str) -> Value {
    let stats = folder.ok(&["stats", "--json", input]).json();
    let figures = |row: &Value| json!([row["name"], row["count"], row["total_ns"], row["self_ns"]]);
    stats["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(figures)
        .collect()
}

/// Writes the packets as a trace of one batch and as one of two, each also packed. Tells the four names.
fn short_and_long(folder: &Folder, first: &[Vec<u8>], rest: &[Vec<u8>]) -> [&'static str; 4] {
    folder.write("short", [first.concat(), rest.concat()].concat());
    folder.write(
        "long",
        [first.concat(), a_batch_of_padding(), rest.concat()].concat(),
    );
    folder.ok(&["pack", "short", "long"]);
    ["short", "short.reel", "long", "long.reel"]
}

#[test]
fn perfetto_slices_have_their_own_ends_wherever_those_are_in_the_file() {
    let folder = Folder::new();
    let first = [
        begin(1000, "outer", &[]),
        begin(2000, "inner", &[]),
        end(9000, &[]),
    ];
    for input in short_and_long(&folder, &first, &[end(3000, &[])]) {
        let expected = json!([["outer", 1, 8000, 7000], ["inner", 1, 1000, 1000]]);
        assert_eq!(totals(&folder, input), expected, "{input}");
        assert_eq!(
            folder.ok(&["info", "--json", input]).json()["types"],
            json!({"span": 2})
        );
        assert_eq!(folder.rows(input), folder.rows("short"), "{input}");
    }
    let stored = tracereel::Capture::open(folder.path("long.reel")).unwrap();
    assert_eq!(
        (stored.chunks().len(), stored.summary().types["span"]),
        (2, 2)
    );
    let long = folder.read("long");
    assert!(folder.ok(&["unpack", "long.reel", "-o", "-"]).stdout == long);
    folder.ok(&["convert", "long", "converted.reel"]);
    assert!(folder.ok(&["unpack", "converted.reel", "-o", "-"]).stdout == long);
}

#[test]
fn a_perfetto_end_closes_the_begin_of_its_name_and_replaces_its_arguments() {
    let folder = Folder::new();
    let first = [
        begin(10, "a", &[argument("k", 1), argument("own", 5)]),
        begin(20, "b", &[]),
    ];
    let rest = [end(30, &[text(23, "a"), argument("k", 2)]), end(45, &[])];
    for input in short_and_long(&folder, &first, &rest) {
        let rows = folder.rows(input);
        assert_eq!(
            column(&rows, "span", "duration_ns"),
            json!([20, 25]),
            "{input}"
        );
        let json = folder.ok(&["convert", input, "-", "--to", "json"]);
        assert!(json.text().contains(r#""args":{"k":2,"own":5}"#), "{input}");
    }
}

#[test]
fn a_perfetto_track_can_be_described_long_after_its_use() {
    let folder = Folder::new();
    let thread = message(4, &[number(1, 41), number(2, 42)]);
    let descriptor = packet(&[message(60, &[number(1, 1), thread])]);
    for input in short_and_long(&folder, &[begin(1, "a", &[]), end(2, &[])], &[descriptor]) {
        assert_eq!(
            column(&folder.rows(input), "span", "thread"),
            json!(["42"]),
            "{input}"
        );
    }
}

#[test]
fn perfetto_ends_that_bring_more_than_a_batch_holds_are_packed_exactly() {
    const SLICES: u64 = 80;
    let long = |time: u64| {
        message(
            4,
            &[text(10, "k"), text(6, format!("{time:02}").repeat(400_000))],
        )
    };
    let begins = (0..SLICES).map(|slice| begin(2 * slice, "a", &[]));
    let ends = (0..SLICES).map(|slice| end(2 * slice + 1, &[long(slice)]));
    let trace = begins.chain(ends).collect::<Vec<_>>().concat();
    let folder = Folder::new();
    folder.write("in", &trace).ok(&["pack", "in"]);
    assert!(folder.ok(&["unpack", "in.reel", "-o", "-"]).stdout == trace);
    assert_eq!(
        totals(&folder, "in.reel"),
        json!([["a", SLICES, SLICES, SLICES]])
    );
    let stored = tracereel::Capture::open(folder.path("in.reel")).unwrap();
    assert!(stored.chunks()[0].outline.events < SLICES as u32);
}

#[test]
fn a_flow_on_a_perfetto_end_is_on_the_slice_that_ended() {
    let folder = Folder::new();
    let first = [begin(10, "a", &[]), begin(15, "child", &[])];
    let rest = [
        end(20, &[]),
        end(20, &[flow(7)]),
        begin(20, "b", &[flow(7)]),
        end(30, &[]),
    ];
    for input in short_and_long(&folder, &first, &rest) {
        assert_eq!(folder.arrows(input), ["a > b"], "{input}");
    }
}

#[test]
fn async_spans_of_one_id_nest_in_stats_and_in_perfetto() {
    let mark = |phase, name, time, id| json!({"ph": phase, "name": name, "cat": "Source", "pid": 1, "ts": time, "id": id});
    let events = json!([
        mark("b", "inner", 30, "0xab"),
        mark("e", "inner", 50, "0xAB"),
        mark("b", "outer", 10, "0xAB"),
        mark("e", "outer", 100, "0xab"),
    ]);
    let folder = Folder::new();
    folder.write("in.json", events.to_string());
    folder.ok(&["convert", "in.json", "out.pftrace"]);
    for input in ["in.json", "out.pftrace"] {
        let expected = json!([["outer", 1, 90_000, 70_000], ["inner", 1, 20_000, 20_000]]);
        assert_eq!(totals(&folder, input), expected, "{input}");
    }
    folder.ok(&["merge", "in.json", "in.json", "-o", "merged.json"]);
    let expected = json!([["outer", 2, 180_000, 140_000], ["inner", 2, 40_000, 40_000]]);
    assert_eq!(totals(&folder, "merged.json"), expected);
}

#[test]
fn replay_gives_the_rows_of_convert_though_the_base_time_and_the_launch_come_last() {
    let kernel = json!({"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "ts": 1, "dur": 1,
        "args": {"kind": "Dispatch", "correlation": 4}});
    let launch = json!({"ph": "X", "cat": "cuda_runtime", "name": "hipLaunchKernel", "pid": 9, "ts": 9,
        "dur": 1, "args": {"correlation": 4, "grid": [2, 1, 1], "block": [64, 1, 1]}});
    // More than one batch of events without a time, which sort where they stand.
    let padding = "{},".repeat(450_000);
    let folder = Folder::new();
    folder.write(
        "in.json",
        format!(r#"{{"traceEvents":[{kernel},{padding}{launch}],"baseTimeNanoseconds":5000000}}"#),
    );
    let rows = folder.ok(&["replay", "in.json"]).rows();
    assert_eq!(rows, folder.rows("in.json"));
    assert_eq!(
        [&rows[0]["start_ns"], &rows[0]["global_size_x"]],
        [5_001_000, 128]
    );
}

fn gpu_trace(product: &str, kernel_args: &Value) -> String {
    let on_gpu = |category, args| json!({"ph": "X", "cat": category, "name": "a", "pid": 0, "tid": 7, "ts": 1, "dur": 5, "args": args});
    let events = [
        on_gpu("kernel", kernel_args),
        on_gpu("gpu_user_annotation", &json!({})),
    ];
    json!({"traceEvents": events, "deviceProperties": [{"id": 0, "name": product}], "traceName": "t"}).to_string()
}

#[test]
fn a_merge_has_the_same_devices_rightly_named_in_every_format() {
    let folder = Folder::new();
    folder.write(
        "cuda.json",
        gpu_trace("H100", &json!({"device": 0, "context": 1})),
    );
    folder.write("hip.json", gpu_trace("MI300", &json!({"kind": "Dispatch"})));
    for merged in ["m.json", "m.reel", "m.pftrace"] {
        folder.ok(&["merge", "cuda.json", "hip.json", "-o", merged]);
        let info = folder.ok(&["info", "--json", merged]).json();
        let describe = |device: &Value| json!([device["id"], device["name"], device["activities"]]);
        let devices: Value = info["devices"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect();
        assert_eq!(
            devices,
            json!([["cuda:0", "H100", 2], ["hip:0", "MI300", 2]]),
            "{merged}"
        );
    }
}

#[test]
fn ids_that_fill_64_bits_come_back_from_merged_json() {
    let start = |id: u64| json!({"ph": "s", "name": "a", "pid": 1, "ts": 1, "id": id});
    let folder = Folder::new();
    folder.write("a.json", json!([start(u64::MAX), start(3)]).to_string());
    folder.ok(&["merge", "a.json", "a.json", "-o", "merged.json"]);
    folder.ok(&["cut", "merged.json", "--rank", "1", "-o", "back.json"]);
    assert_eq!(folder.rows("back.json"), folder.rows("a.json"));
}

#[test]
fn a_merge_of_merges_has_no_key_twice() {
    let folder = Folder::new();
    folder.write("a.json", gpu_trace("H100", &json!({"device": 0})));
    folder.ok(&["merge", "a.json", "-o", "once.json"]);
    let twice = folder.ok(&[
        "merge",
        "once.json",
        "once.json",
        "-o",
        "-",
        "--format",
        "json",
    ]);
    let keys = twice
        .text()
        .lines()
        .filter_map(|line| line.strip_prefix('"')?.split_once('"'));
    let mut keys: Vec<_> = keys
        .map(|(key, _)| key)
        .filter(|&key| key != "traceEvents")
        .collect();
    keys.sort_unstable();
    let expected = [
        "deviceProperties",
        "rank 0.2/deviceProperties",
        "rank 0.2/traceName",
        "rank 0/deviceProperties",
        "rank 0/traceName",
    ];
    assert_eq!(keys, expected);
}

#[test]
fn a_perfetto_capture_of_an_earlier_release_is_read_afresh() {
    let folder = Folder::new();
    folder
        .write("in", [begin(10, "a", &[]), end(30, &[])].concat())
        .ok(&["pack", "in"]);
    let capture = tracereel::Capture::open(folder.path("in.reel")).unwrap();
    let batch = capture.batches().next().unwrap().unwrap();
    let mut original = batch.original.clone().unwrap();
    original.checkpoint = None;
    // The packets say nothing of an event's kind, so it stands for whatever that release got wrong.
    let misread = |contents: &mut Contents| contents.tables.sites[0].kind = Kind::MARK;
    let mut old = batch.edited(misread).unwrap();
    old.original = Some(original);
    let mut writer = tracereel::Writer::new(Vec::new()).unwrap();
    writer.append(&old).unwrap();
    let bytes = writer.finish().unwrap();
    folder
        .write("old.reel", &bytes)
        .write("old.reel.gz", gzipped(&bytes));
    for input in ["old.reel", "old.reel.gz"] {
        assert_eq!(totals(&folder, input), json!([["a", 1, 20, 20]]), "{input}");
        assert_eq!(folder.rows(input), folder.rows("in"), "{input}");
        assert_eq!(
            folder.ok(&["info", "--json", input]).json()["has_original"],
            true
        );
    }
}
