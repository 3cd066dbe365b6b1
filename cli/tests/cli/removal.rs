//! What `pack --rm` deletes and what it keeps, and running `pack` again.

use std::fs::File;
use std::io::Write;

use crate::packets::{instant, message, number, text};
use crate::support::{Folder, fixture, gzipped, trace_of};

const EVENT: &str = r#"{"name":"op","ph":"X","pid":1,"tid":1,"ts":1,"dur":1}"#;

#[test]
fn a_file_that_is_cut_short_damaged_or_no_trace_stays() {
    let whole_gzip = gzipped(format!("[{EVENT}]"));
    let packet = instant(1, &[text(23, "op")]);
    let cases: [(Vec<u8>, &str); 11] = [
        (
            format!(r#"{{"traceEvents":[{EVENT},{{"name":"o"#).into(),
            "cut short",
        ),
        (
            format!(r#"{{"traceEvents":[{EVENT}"#).into(),
            "lacks its closing brackets",
        ),
        (format!("[{EVENT},\n").into(), "lacks its closing brackets"),
        (format!("[{EVENT}]\0\0\0").into(), "text after the end"),
        (whole_gzip[..whole_gzip.len() - 4].into(), "cut short"),
        ([&packet, &packet[..5]].concat(), "cut short"),
        ("[]".into(), "may be no trace"),
        (r#"[{"sample":"rain","ph":5.6}]"#.into(), "may be no trace"),
        (r#"{"ts":1700000000,"ph":5.6}"#.into(), "may be no trace"),
        ("\n\0".into(), "may be no trace"),
        // An XPlane with an id and a name.
        (
            message(1, &[number(1, 1), text(2, "/host:CPU")]),
            "not a trace",
        ),
    ];
    for (contents, cause) in cases {
        let folder = Folder::new();
        folder
            .write("input", &contents)
            .run(&["pack", "--rm", "input"])
            .exits(1, cause);
        // Nor may the capture that the first run left persuade a second.
        folder.run(&["pack", "--rm", "input"]).exits(1, cause);
        assert_eq!(folder.read("input"), contents);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_trace_stays_until_its_writer_has_closed_it() {
    // Neither of these formats has an end that could be missing.
    for event in [
        format!("{EVENT}\n").into_bytes(),
        instant(1, &[text(23, "op")]),
    ] {
        let folder = Folder::new();
        let mut writer = File::create(folder.path("live")).unwrap();
        writer.write_all(&event.repeat(2)).unwrap();
        folder
            .run(&["pack", "--rm", "live"])
            .exits(1, "is still writing it");
        assert_eq!(folder.names(), ["live"]);

        writer.write_all(&event).unwrap();
        drop(writer);
        let _reader = File::open(folder.path("live")).unwrap();
        folder.ok(&["pack", "--rm", "live"]);
        assert_eq!(folder.names(), ["live.reel"]);
        assert_eq!(
            folder.ok(&["unpack", "live.reel", "-o", "-"]).stdout,
            event.repeat(3)
        );
    }
}

#[test]
fn a_new_run_that_is_renamed_over_the_input_is_never_lost() {
    let folder = Folder::new();
    folder
        .write(
            "run.json",
            format!("[{}{EVENT}]", format!("{EVENT},").repeat(500_000)),
        )
        .write("new", trace_of("new"));
    let mut pack = folder
        .command(&["pack", "--rm", "run.json"])
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    while !folder.path("run.json.reel").exists() && pack.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    std::fs::rename(folder.path("new"), folder.path("run.json")).unwrap();
    pack.wait().unwrap();
    assert_eq!(folder.names(), ["run.json", "run.json.reel"]);
    assert_eq!(folder.read("run.json"), trace_of("new").as_bytes());
}

#[test]
fn running_again_finishes_an_interrupted_job() {
    let folder = Folder::new();
    folder
        .write("in/a.json.gz", gzipped(trace_of("a")))
        .write("in/b.json", trace_of("b"));
    folder.ok(&["pack", "in/a.json.gz"]);
    let capture = folder.read("in/a.json.reel");
    folder
        .run(&["pack", "in"])
        .exits(0, "a.json.reel: packed already");
    folder
        .run(&["pack", "--rm", "in"])
        .exits(0, "b.json.reel: packed already");
    assert_eq!(folder.path("in").read_dir().unwrap().count(), 2);
    assert_eq!(folder.read("in/a.json.reel"), capture);

    folder
        .run(&["pack", "--rm", "in"])
        .exits(0, "no trace is left to pack");
    folder
        .run(&["pack", "--rm", "in/b.json"])
        .exits(0, "the file is gone, and its capture is sound");
    folder
        .run(&["pack", "--rm", "typo/b.json", "-o", "in/"])
        .exits(1, "typo/b.json: No such file");
}

#[test]
fn a_released_capture_that_matches_its_input_counts_as_done() {
    let folder = Folder::new();
    folder.write(
        "a.json.reel",
        std::fs::read(fixture("frozen/v1/transformer.json.reel")).unwrap(),
    );
    folder.ok(&["unpack", "a.json.reel"]);
    let original = folder.read("a.json");
    folder.run(&["pack", "a.json"]).exits(0, "packed already");
    folder.ok(&["pack", "--rm", "a.json"]);
    assert_eq!(folder.names(), ["a.json.reel"]);
    assert!(folder.ok(&["unpack", "a.json.reel", "-o", "-"]).stdout == original);
}

#[test]
fn a_capture_of_another_run_or_a_damaged_one_is_not_taken_for_done() {
    let folder = Folder::new();
    folder
        .write("a.json", trace_of("old"))
        .ok(&["pack", "a.json"]);
    let mut capture = folder.read("a.json.reel");
    folder
        .write("a.json", trace_of("new"))
        .run(&["pack", "--rm", "a.json"])
        .exits(1, "holds a different run");
    assert_eq!(folder.read("a.json.reel"), capture);

    capture[100] ^= 0xff;
    folder
        .write("a.json", trace_of("old"))
        .write("a.json.reel", capture);
    folder
        .run(&["pack", "--rm", "a.json"])
        .exits(1, "cannot be compared with a.json (the capture is corrupt");
    assert_eq!(folder.names(), ["a.json", "a.json.reel"]);
}

#[test]
fn a_capture_of_an_unfinished_trace_gives_way_to_the_finished_one() {
    let folder = Folder::new();
    folder
        .write("a.json", format!("[{EVENT},"))
        .run(&["pack", "--rm", "a.json"])
        .exits(1, "not removed");
    let finished = format!("[{EVENT},{EVENT}]");
    folder
        .write("a.json", &finished)
        .ok(&["pack", "--rm", "a.json"]);
    assert_eq!(
        folder.ok(&["unpack", "a.json.reel", "-o", "-"]).text(),
        finished
    );
}
