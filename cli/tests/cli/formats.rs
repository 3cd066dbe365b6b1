//! What survives each format, and captures from earlier releases.

use serde_json::Value;

use crate::support::{Folder, case, fixture, transformer};

/// Every span's name, category, times and arguments, in an order that no format affects.
fn spans(folder: &Folder, input: &str) -> Vec<String> {
    let rows = folder.rows(input);
    let spans = rows.iter().filter(|row| row["kind"] == "span");
    let mut spans: Vec<_> = spans
        .map(|row| {
            ["name", "category", "start_ns", "duration_ns", "args"]
                .map(|key| row[key].to_string())
                .join(" ")
        })
        .collect();
    spans.sort();
    spans
}

#[test]
fn spans_survive_every_format_that_can_be_read_back() {
    let folder = Folder::new();
    let original = spans(&folder, &transformer());
    assert!(original.len() > 1000);
    for name in [
        "out.reel",
        "out.json",
        "out.json.gz",
        "out.json.zst",
        "out.pftrace",
    ] {
        folder.ok(&["convert", &transformer(), name]);
        assert!(spans(&folder, name) == original, "{name}");
    }
}

#[test]
fn a_perfetto_file_comes_back_byte_for_byte_once_its_packets_are_inflated() {
    let folder = Folder::new();
    folder.ok(&["convert", &transformer(), "deflated.pftrace"]);
    folder
        .run(&["pack", "--rm", "deflated.pftrace"])
        .exits(1, "packed, but not removed");
    // A padded length, an ftrace packet, and bytes that are no packet.
    let packets = [
        folder
            .ok(&["unpack", "deflated.pftrace.reel", "-o", "-"])
            .stdout,
        b"\x0a\x84\x80\x80\x00\x0a\x02\x08\x01\xff\xfe".to_vec(),
    ]
    .concat();
    folder
        .write("plain.pftrace", &packets)
        .run(&["pack", "plain.pftrace"])
        .exits(0, "not typed: ftrace packets (1)");
    assert!(
        folder
            .ok(&["unpack", "plain.pftrace.reel", "-o", "-"])
            .stdout
            == packets
    );
    folder
        .run(&["convert", "plain.pftrace.reel", "out.json"])
        .exits(3, "left out: ftrace packets (1)");
}

#[test]
fn a_trace_with_nothing_convertible_is_an_error() {
    let folder = Folder::new();
    folder
        .write("system.pftrace", b"\x0a\x04\x0a\x02\x08\x01")
        .run(&["convert", "system.pftrace", "out.json"])
        .exits(1, "no events that can be converted");
    assert_eq!(folder.names(), ["system.pftrace"]);
}

#[test]
fn a_folder_of_ranks_becomes_a_partitioned_data_set() {
    let folder = Folder::new();
    for rank in 0..2 {
        folder.write(
            &format!("ranks/{rank}.json"),
            std::fs::read(case(&format!("merge-id-collision-rank{rank}"))).unwrap(),
        );
    }
    folder.ok(&["convert", "ranks", "set.parquet"]);
    folder.ok(&["convert", "-f", "ranks", "set.parquet"]);
    assert!(
        folder
            .read("set.parquet/rank=1/part-1.parquet")
            .starts_with(b"PAR1")
    );
    folder
        .write("mine.parquet/notes.txt", "precious")
        .run(&["convert", "-f", "ranks", "mine.parquet"])
        .exits(1, "only an earlier data set");
}

/// These files are never regenerated: each is what a release wrote.
#[test]
fn captures_of_every_released_format_open_whole() {
    let folder = Folder::new();
    let original = std::io::read_to_string(flate2::read::GzDecoder::new(
        std::fs::File::open(transformer()).unwrap(),
    ))
    .unwrap();
    assert!(
        folder
            .ok(&[
                "unpack",
                &fixture("frozen/v1/transformer.json.reel"),
                "-o",
                "-"
            ])
            .text()
            == original
    );
    for name in ["coders.json", "kernels.pftrace"] {
        let capture = fixture(&format!("frozen/v1/{name}.reel"));
        let original = fixture(&format!("frozen/v1/{name}.gz"));
        let expected = std::io::Read::bytes(std::io::BufReader::new(flate2::read::GzDecoder::new(
            std::fs::File::open(&original).unwrap(),
        )));
        assert!(
            folder.ok(&["unpack", &capture, "-o", "-"]).stdout
                == expected.map(Result::unwrap).collect::<Vec<_>>(),
            "{name}"
        );
        let [from_capture, from_original]: [Vec<Value>; 2] = [capture, original].map(|path| {
            folder
                .run(&["convert", &path, "-", "--to", "ndjson"])
                .rows()
        });
        assert!(
            from_capture.len() > 500 && from_capture == from_original,
            "{name}"
        );
    }
    let with_digest = folder
        .ok(&["info", "--json", &fixture("frozen/v1/checkpoint.json.reel")])
        .json();
    assert_eq!(with_digest["original"]["modified"], "2027-01-01T00:00:00Z");
    folder.ok(&["verify", &fixture("frozen")]);
}

#[test]
fn every_command_has_an_example_a_man_page_and_completions() {
    let folder = Folder::new();
    let help = folder.ok(&["--help"]);
    let completions = folder.ok(&["completions", "bash"]);
    folder.ok(&["man", "-o", "."]);
    let listed = help
        .text()
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|&name| name != "help")
        .collect();
    assert!(commands.len() >= 13);
    for name in commands {
        assert!(
            folder.ok(&[name, "--help"]).text().contains("Example"),
            "{name}"
        );
        assert!(
            completions.text().contains(name)
                && folder.path(format!("tracereel-{name}.1")).exists(),
            "{name}"
        );
    }
}

#[test]
fn counters_that_differ_in_their_id_alone_get_a_track_each() {
    let sample = |id: u32| {
        format!(r#"{{"ph":"C","name":"queue","pid":1,"id":{id},"ts":{id},"args":{{"value":3}}}}"#)
    };
    let folder = Folder::new();
    folder
        .write("a.json", format!("[{},{}]", sample(1), sample(2)))
        .ok(&["convert", "a.json", "a.pftrace"]);
    let names = crate::support::column(&folder.rows("a.pftrace"), "counter", "name");
    assert_eq!(names, serde_json::json!(["queue 1", "queue 2"]));
}

#[test]
fn perfetto_counters_of_one_name_stay_apart_and_their_increments_add_up() {
    // A track called `q` with an incremental counter, and a sample of 1.5 on it.
    let track = |uuid| {
        vec![
            0x0a, 14, 0x50, 1, 0xe2, 3, 9, 0x08, uuid, 0x12, 1, b'q', 0x42, 2, 0x28, 1,
        ]
    };
    let sample = |uuid, time| {
        [
            &[
                0x0a, 20, 0x40, time, 0x50, 1, 0x5a, 14, 0x48, 4, 0x58, uuid, 0xe1, 2,
            ][..],
            &1.5f64.to_le_bytes(),
        ]
        .concat()
    };
    let folder = Folder::new();
    folder.write(
        "a.pftrace",
        [track(1), track(2), sample(1, 1), sample(2, 2), sample(1, 3)].concat(),
    );
    let rows = folder.rows("a.pftrace");
    let column = |name| crate::support::column(&rows, "counter", name);
    assert_eq!(column("name"), serde_json::json!(["q", "q (2)", "q"]));
    assert_eq!(column("args")[2]["value"], 3.0);
}
