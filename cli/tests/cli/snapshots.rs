//! What the commands say of each fixture, so that every change in behaviour is seen.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use crate::support::{Folder, fixture, transformer};

/// Each command line with what it printed, on a copy of `trace` called `in`.
fn transcript(trace: &Path, commands: &[&str]) -> String {
    let folder = Folder::new();
    folder.write("in", std::fs::read(trace).unwrap());
    let mut transcript = String::new();
    for command in commands {
        let outcome = folder.run(&command.split(' ').collect::<Vec<_>>());
        write!(
            transcript,
            "$ tracereel {command}\n{}{}",
            outcome.text(),
            outcome.stderr
        )
        .unwrap();
        if outcome.status != 0 {
            writeln!(transcript, "exit status {}", outcome.status).unwrap();
        }
    }
    transcript
}

fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let files = std::fs::read_dir(fixture(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files: Vec<_> = files
        .filter(|file| file.extension().is_some_and(|own| own == extension))
        .collect();
    assert!(!files.is_empty(), "{folder}");
    files
}

#[test]
fn small_traces_give_the_same_output() {
    let commands = [
        "info in",
        "stats in --csv",
        "convert in - --to ndjson",
        "convert in out.pftrace",
        "convert out.pftrace - --to json",
        "merge in -o - --format json",
    ];
    for trace in [
        files_in("cases", "json"),
        files_in("../crates/formats/vendor/tests/data", "csv"),
    ]
    .concat()
    {
        let name = trace.file_stem().unwrap().to_str().unwrap();
        insta::assert_snapshot!(name, transcript(&trace, &commands));
    }
}

#[test]
fn a_real_trace_gives_the_same_reports() {
    let commands = [
        "info in",
        "stats in",
        "stats in --by type",
        "stats in --by step",
        "stats in --by dtype",
        "cut in --step 2 -o step.reel",
        "diff in step.reel",
    ];
    insta::assert_snapshot!("transformer", transcript(transformer().as_ref(), &commands));
}
