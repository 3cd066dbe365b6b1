//! Which files of a folder count, and what is said of the others.

use std::time::Duration;

use crate::support::{Folder, column, gzipped, trace_of};

fn once(name: &str) -> Vec<(String, u64)> {
    vec![(name.to_owned(), 1)]
}

#[test]
fn pack_names_each_file_that_it_passes_over() {
    let folder = Folder::new();
    folder.write("in/a.json", trace_of("a")).ok(&["pack", "in/a.json", "-o", "in/earlier.reel"]);
    folder.write("in/empty.json", "[]").write("in/config.json", r#"{"lr": 1}"#).write("in/job.log", "done");
    folder.write("in/.old/b.json", trace_of("b"));
    let said = folder.ok(&["pack", "--rm", "in", "-o", "out"]).stderr;
    let skipped: Vec<_> = said.lines().filter(|line| line.contains("skipped")).collect();
    let expected = [
        "in/.old/b.json: skipped, since it is hidden",
        "in/config.json: skipped, since it is not a trace",
        "in/earlier.reel: skipped, since it is a capture already",
        "in/empty.json: skipped, since it is not a trace",
        "in/job.log: skipped, since it is not a trace",
    ];
    assert_eq!(skipped, expected);
    assert_eq!(folder.path("in").read_dir().unwrap().count(), expected.len());
}

#[test]
fn many_files_that_pack_passes_over_take_one_line() {
    let folder = Folder::new();
    folder.write("in/a.json", trace_of("a")).write("in/model.pt", "weights");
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
    folder.write("d/a.json", trace_of("old")).set_modified("d/a.json", time).ok(&["pack", "d"]);
    // Even on a file system whose clock is too coarse to tell the runs apart.
    for later in [time, time + Duration::from_secs(60)] {
        folder.write("d/a.json", trace_of("new")).set_modified("d/a.json", later);
        assert_eq!(folder.counts("d"), once("new"));
        let merged = folder
            .run(&["merge", "d", "-o", "-", "--format", "ndjson"])
            .exits(0, "d/a.json.reel for d/a.json");
        assert_eq!(column(&merged.rows(), "span", "name"), serde_json::json!(["new"]));
    }
    folder.write("d/a.json", trace_of("older")).set_modified("d/a.json", time - Duration::from_secs(60));
    assert_eq!(folder.counts("d"), once("old"));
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
    folder.run(&["pack", "d"]).exits(0, "latest.json: skipped, since it is a link");
    assert_eq!(folder.counts("d"), once("a"));
    std::fs::hard_link(folder.path("d/run.json"), folder.path("d/another.json")).unwrap();
    assert_eq!(folder.counts("d"), once("a"));
}
