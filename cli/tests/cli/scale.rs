//! Traces that are large in one odd way. `benchmarks/awkward.py` measures their time and memory.

use std::collections::HashSet;
use std::fmt::Write;

use tracereel::Capture;

use crate::packets::{instant, interning, message, number, packet, text};
use crate::support::{Folder, fixture};

/// Begins and ends whose every begin is a site of its own, with `width` numbers.
fn requests(pairs: usize, width: usize) -> String {
    let mut json = "[".to_owned();
    for pair in 0..pairs {
        let thread = pair % 8;
        let start = 10 * pair;
        write!(
            json,
            r#"{{"name":"request","ph":"B","tid":{thread},"ts":{start},"args":{{"id":"r{pair}""#
        )
        .unwrap();
        for key in 0..width {
            write!(json, r#","n{key}":{}"#, pair * key % 7).unwrap();
        }
        writeln!(
            json,
            r#"}}}},{{"name":"request","ph":"E","tid":{thread},"ts":{}}},"#,
            start + 7
        )
        .unwrap();
    }
    json + "{}]"
}

#[test]
fn many_sites_with_many_numbers_pass_through_every_command() {
    let folder = Folder::new();
    let json = requests(200_000, 8);
    folder.write("a.json", &json).ok(&["pack", "a.json"]);
    folder.ok(&["verify", "a.json.reel"]);
    assert!(folder.ok(&["unpack", "a.json.reel", "-o", "-"]).text() == json);
    folder.ok(&["cut", "a.json", "--name", "request", "-o", "cut.reel"]);
    folder.ok(&["merge", "a.json", "-o", "merged.reel"]);
    folder.ok(&["convert", "a.json", "table.parquet"]);
    for capture in ["a.json.reel", "cut.reel", "merged.reel"] {
        assert_eq!(folder.counts(capture), [("request".to_owned(), 200_000)]);
    }
}

#[test]
fn a_capture_that_its_own_release_could_not_read_opens() {
    let restored = Folder::new().ok(&["unpack", &fixture("frozen/v1/wide.json.reel"), "-o", "-"]);
    assert!(restored.text() == requests(36_000, 80));
}

/// Each way in which an event can refer to an interned string.
fn uses_of_string_1() -> [Vec<u8>; 6] {
    let value = number(17, 1);
    [
        number(10, 1),
        number(3, 1),
        [number(3, 1), text(22, "more")].concat(),
        message(4, &[number(1, 1), number(4, 7)]),
        message(4, &[text(10, "stack"), value.clone()]),
        message(4, &[text(10, "stack"), message(12, &[value])]),
    ]
}

#[test]
fn a_string_that_many_events_share_is_held_once() {
    const EVENTS: u64 = 20_000;
    let string = "x".repeat(256 << 10);
    for usage in uses_of_string_1() {
        let site_apart = |index| message(4, &[text(10, "step"), text(6, format!("s{index}"))]);
        let events =
            (0..EVENTS).flat_map(|index| instant(index, &[usage.clone(), site_apart(index)]));
        let trace: Vec<u8> = interning(&string).into_iter().chain(events).collect();
        let folder = Folder::new();
        folder.write("a.pftrace", &trace).ok(&["pack", "a.pftrace"]);
        assert!(folder.ok(&["unpack", "a.pftrace.reel", "-o", "-"]).stdout == trace);

        let capture = Capture::open(folder.path("a.pftrace.reel")).unwrap();
        let [chunk] = capture.chunks() else {
            panic!("{} chunks", capture.chunks().len())
        };
        let batch = capture.read_chunk(chunk).unwrap();
        assert_eq!(batch.len() as u64, EVENTS);
        assert!((string.len()..2 * string.len()).contains(&batch.tables.pool.as_bytes().len()));
    }
}

#[test]
fn events_that_expand_past_a_batch_are_all_there_in_every_format() {
    const EVENTS: u64 = 60;
    let string = "x".repeat(1 << 20);
    let stack = |index| {
        message(
            4,
            &[
                text(10, "stack"),
                message(12, &[number(17, 1)]),
                message(12, &[number(4, index)]),
            ],
        )
    };
    let events = (0..EVENTS).flat_map(|index| instant(index, &[number(10, 1), stack(index)]));
    let trace: Vec<u8> = interning(&string).into_iter().chain(events).collect();
    let folder = Folder::new();
    folder.write("a.pftrace", &trace).ok(&["pack", "a.pftrace"]);
    assert!(
        Capture::open(folder.path("a.pftrace.reel"))
            .unwrap()
            .chunks()
            .len()
            > 1
    );
    assert!(folder.ok(&["unpack", "a.pftrace.reel", "-o", "-"]).stdout == trace);
    folder.ok(&["convert", "a.pftrace.reel", "a.json"]);
    folder.ok(&["convert", "a.pftrace.reel", "again.pftrace"]);
    for input in ["a.pftrace", "a.json", "again.pftrace"] {
        let rows = folder.rows(input);
        let instants: Vec<_> = rows.iter().filter(|row| row["kind"] == "instant").collect();
        assert_eq!(instants.len() as u64, EVENTS);
        for (index, row) in instants.into_iter().enumerate() {
            assert!(
                row["name"] == string && row["args"]["stack"] == serde_json::json!([string, index])
            );
        }
    }
}

#[test]
fn one_event_that_expands_without_bound_is_archived_but_not_printed() {
    let as_arguments = vec![message(4, &[text(10, "a"), number(17, 1)]); 1000];
    let as_list = message(
        4,
        &[text(10, "a"), message(12, &[number(17, 1)]).repeat(1000)],
    );
    let folder = Folder::new();
    for (fields, status, said) in [
        (as_arguments, 1, "past the limit"),
        (vec![as_list], 0, "left out: lists"),
    ] {
        let trace = [interning(&"x".repeat(1 << 20)), instant(1, &fields)].concat();
        folder
            .write("a.pftrace", &trace)
            .ok(&["pack", "-f", "a.pftrace"]);
        assert!(folder.ok(&["unpack", "a.pftrace.reel", "-o", "-"]).stdout == trace);
        folder
            .run(&["convert", "a.pftrace", "-", "--to", "json"])
            .exits(status, said);
    }
}

#[test]
fn a_hundred_thousand_streams_are_counted() {
    let kernel = |stream| {
        format!(
            r#"{{"name":"k","cat":"kernel","ph":"X","pid":0,"tid":{stream},"ts":1,"dur":8,"args":{{"device":0}}}}"#
        )
    };
    let folder = Folder::new();
    folder.write(
        "a.json",
        (0..100_000).map(kernel).collect::<Vec<_>>().join("\n"),
    );
    let info = folder.ok(&["info", "--json", "a.json"]).json();
    assert_eq!(
        info["devices"][0]["streams"].as_array().unwrap().len(),
        100_000
    );
    let by_stream = folder.ok(&["stats", "--by", "stream", "--csv", "a.json"]);
    assert_eq!(by_stream.text().lines().count(), 1 + 100_000);
}

#[test]
fn a_hundred_thousand_counters_of_one_name_stay_apart() {
    let counter = |uuid| {
        let track = packet(&[message(60, &[number(1, uuid), text(2, "mem"), text(8, "")])]);
        let sample = packet(&[
            number(8, uuid),
            message(11, &[number(9, 4), number(11, uuid), number(30, 1)]),
        ]);
        [track, sample].concat()
    };
    let folder = Folder::new();
    let rows = folder
        .write(
            "a.pftrace",
            (1..=100_000)
                .chain([2])
                .flat_map(counter)
                .collect::<Vec<_>>(),
        )
        .rows("a.pftrace");
    let names = [0, 1, 99_999, 100_000].map(|row| rows[row]["name"].as_str().unwrap());
    assert_eq!(names, ["mem", "mem (2)", "mem (100000)", "mem (2)"]);
}

#[test]
fn the_series_of_a_counter_do_not_each_copy_a_very_long_name() {
    let counter = |last| {
        format!(
            r#"{{"ph":"C","ts":1,"name":"{}{last}","args":{{"a":1,"b":2}}}}"#,
            "é".repeat(100_000)
        )
    };
    let folder = Folder::new();
    folder.write("a.json", format!("[{},{}]", counter(1), counter(2)));
    folder
        .run(&["convert", "a.json", "a.pftrace"])
        .exits(0, "the ends of very long names of counters (2)");
    let rows = folder.rows("a.pftrace");
    let names: HashSet<_> = rows
        .iter()
        .filter(|row| row["kind"] == "counter")
        .map(|row| row["name"].as_str().unwrap())
        .collect();
    assert!(
        names.len() == 4 && names.iter().all(|name| name.len() < 600),
        "{names:?}"
    );
}
