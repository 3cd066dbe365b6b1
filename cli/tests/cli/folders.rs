//! Which files of a folder count, and what is said of the others.

use std::time::Duration;

use crate::support::{Folder, column, fixture, gzipped, trace_of};

fn once(name: &str) -> Vec<(String, u64)> {
    vec![(name.to_owned(), 1)]
}

#[test]
fn pack_names_each_file_that_it_passes_over() {
    let folder = Folder::new();
    folder
        .write("in/a.json", trace_of("a"))
        .ok(&["pack", "in/a.json", "-o", "in/earlier.reel"]);
    folder
        .write("in/empty.json", "[]")
        .write("in/config.json", r#"{"lr": 1}"#)
        .write("in/job.log", "done");
    folder.write("in/.old/b.json", trace_of("b"));
    let said = folder.ok(&["pack", "--rm", "in", "-o", "out"]).stderr;
    let skipped: Vec<_> = said
        .lines()
        .filter(|line| line.contains("skipped"))
        .collect();
    let expected = [
        "in/.old/b.json: skipped, since it is hidden",
        "in/config.json: skipped, since it is not a trace",
        "in/earlier.reel: skipped, since it is a capture already",
        "in/empty.json: skipped, since it is not a trace",
        "in/job.log: skipped, since it is not a trace",
    ];
    assert_eq!(skipped, expected);
    assert_eq!(
        folder.path("in").read_dir().unwrap().count(),
        expected.len()
    );
}

#[test]
fn many_files_that_pack_passes_over_take_one_line() {
    let folder = Folder::new();
    folder
        .write("in/a.json", trace_of("a"))
        .write("in/model.pt", "weights");
    for rank in 0..30 {
        folder.write(&format!("in/logs/{rank}.log"), "done");
    }
    let said = folder.ok(&["pack", "in"]).stderr;
    let summary = "in: skipped 31 files, which are in no capture: 30 like logs/0.log, model.pt";
    assert_eq!(said.lines().skip(1).collect::<Vec<_>>(), [summary]);
}

#[test]
fn a_capture_does_not_hide_a_newer_run() {
    let folder = Folder::new();
    let time = Duration::from_secs(1_700_000_000);
    folder
        .write("d/a.json", trace_of("old"))
        .set_modified("d/a.json", time)
        .ok(&["pack", "d"]);
    // Even if a coarse clock, or a copy from elsewhere, gives the new run no later time.
    let minute = Duration::from_secs(60);
    for later in [time + minute, time, time - minute] {
        folder
            .write("d/a.json", trace_of("new"))
            .set_modified("d/a.json", later);
        assert_eq!(folder.counts("d"), once("new"));
        let merged = folder
            .run(&["merge", "d", "-o", "-", "--format", "ndjson"])
            .exits(0, "d/a.json.reel for d/a.json");
        assert_eq!(
            column(&merged.rows(), "span", "name"),
            serde_json::json!(["new"])
        );
    }
    // A released capture has no time of its original to go by, and here it is the newer file.
    folder.write(
        "d/a.json.reel",
        std::fs::read(fixture("frozen/v1/transformer.json.reel")).unwrap(),
    );
    assert_eq!(folder.counts("d"), once("new"));
}

#[test]
fn a_capture_of_a_later_run_outranks_the_trace_that_was_there() {
    let folder = Folder::new();
    folder
        .write("d/a.json", trace_of("old"))
        .set_modified("d/a.json", Duration::from_secs(1_700_000_000));
    folder
        .write("later.json", trace_of("new"))
        .ok(&["pack", "later.json", "-o", "d/a.json.reel"]);
    folder.set_modified("d/a.json.reel", Duration::from_secs(4_000_000_000));
    assert_eq!(folder.counts("d"), once("new"));
}

#[test]
fn a_newer_file_that_is_unusable_hides_nothing() {
    let long = format!(
        "[{}]",
        vec![r#"{"ph":"X","name":"a","ts":1,"dur":1}"#; 5_000].join(",")
    );
    let gzip = gzipped(&long);
    let all = [("a".to_owned(), 5_000)];
    let mut capture = Folder::new()
        .write("a.json", &long)
        .ok(&["pack", "a.json", "-o", "-"])
        .stdout;
    let folder = Folder::new();
    for contents in ["", r#"{"lr": 1}"#, &long[..1000]] {
        folder
            .write("packed/a.json.reel", &capture)
            .write("packed/a.json", contents);
        assert_eq!(folder.counts("packed"), all);
    }
    capture[100] ^= 0xff;
    for (name, contents) in [
        ("a.json.gz", &gzip[..0]),
        ("a.json.gz", &gzip[..gzip.len() / 2]),
        ("a.json.reel", &capture),
    ] {
        let folder = Folder::new();
        folder
            .write("d/a.json", &long)
            .write(&format!("d/{name}"), contents);
        assert_eq!(folder.counts("d"), all);
    }
    // A new run that crashed is still the new run.
    folder.write(
        "packed/a.json",
        r#"[{"ph":"X","name":"new","ts":1,"dur":1},"#,
    );
    assert_eq!(folder.counts("packed"), once("new"));
}

#[test]
fn a_compressed_copy_does_not_stop_a_folder_from_being_packed() {
    let folder = Folder::new();
    folder
        .write("d/a.json", trace_of("a"))
        .write("d/a.json.gz", gzipped(trace_of("a")));
    folder
        .run(&["pack", "--rm", "d"])
        .exits(0, "a.json.gz: skipped, since it is a compressed copy");
    folder
        .run(&["pack", "--rm", "d"])
        .exits(0, "packed already");
    assert_eq!(folder.path("d").read_dir().unwrap().count(), 1);
    // Results go above the folder, so this capture is not among them.
    folder.write("d/b.json", trace_of("b"));
    folder
        .run(&["pack", "d", "-o", "."])
        .exits(0, "a.json.reel: skipped");
}

#[test]
fn a_trace_counts_once_beside_its_copies() {
    let folder = Folder::new();
    folder.write("d/a.json", trace_of("a")).ok(&["pack", "d"]);
    folder.write("d/a.json.gz", gzipped(trace_of("a")));
    assert_eq!(folder.ok(&["stats", "d"]).stderr, "");
    assert_eq!(folder.counts("d"), once("a"));
    std::fs::remove_file(folder.path("d/a.json.reel")).unwrap();
    assert_eq!(folder.counts("d"), once("a"));
    // Another rank can have the very same events.
    folder.write("d/b.json", trace_of("a"));
    assert_eq!(folder.counts("d"), [("a".to_owned(), 2)]);
}

#[cfg(unix)]
#[test]
fn a_trace_counts_once_beside_links_to_it() {
    let folder = Folder::new();
    folder.write("d/run.json", trace_of("a"));
    std::os::unix::fs::symlink("run.json", folder.path("d/latest.json")).unwrap();
    folder
        .run(&["pack", "d"])
        .exits(0, "latest.json: skipped, since it is a link");
    assert_eq!(folder.counts("d"), once("a"));
    std::fs::hard_link(folder.path("d/run.json"), folder.path("d/another.json")).unwrap();
    assert_eq!(folder.counts("d"), once("a"));
}
