//! `pack` and `unpack`, and what every command promises about its output.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use crate::support::{Folder, case, gzipped, transformer};

const TRACE: &str = r#"[{"ph":"X","name":"a","ts":1,"dur":1}]"#;

#[test]
fn a_real_trace_comes_back_and_is_the_same_capture_at_any_thread_count() {
    let folder = Folder::new();
    folder
        .write("a.json.gz", std::fs::read(transformer()).unwrap())
        .run(&["pack", "-j1", "a.json.gz"])
        .exits(0, "ratio");
    assert_eq!(
        folder.ok(&["pack", "-j4", "a.json.gz", "-o", "-"]).stdout,
        folder.read("a.json.reel")
    );
    folder.ok(&["unpack", "a.json.reel"]);
    let original =
        std::io::read_to_string(flate2::read::GzDecoder::new(&*folder.read("a.json.gz"))).unwrap();
    assert!(folder.read("a.json") == original.as_bytes());
    let [mut packed, plain] =
        ["a.json.reel", "a.json"].map(|name| folder.ok(&["info", "--json", name]).json());
    for key in ["is_capture", "has_original", "writer", "bytes"] {
        packed[key] = plain[key].clone();
    }
    assert_eq!(packed, plain);
}

#[test]
fn a_folder_is_packed_with_its_structure_and_other_files_are_left_alone() {
    let folder = Folder::new();
    folder
        .write("in/a.json", TRACE)
        .write("in/deep/b.json", TRACE)
        .write("in/config.json", "{}")
        .write("in/job.log", "done");
    folder
        .run(&["pack", "--rm", "in", "-o", "out"])
        .exits(0, "config.json: skipped");
    assert_eq!(
        ["in/a.json", "in/config.json", "in/job.log"].map(|name| folder.path(name).exists()),
        [false, true, true]
    );
    assert_eq!(folder.ok(&["verify", "out"]).text().lines().count(), 2);
    folder.ok(&["unpack", "out"]);
    assert_eq!(folder.read("out/deep/b.json"), TRACE.as_bytes());
}

#[test]
fn nothing_is_overwritten_by_accident() {
    let folder = Folder::new();
    folder
        .write("a.json", TRACE)
        .write("a.json.reel", "precious")
        .ok(&["convert", "a.json", "a.json.gz"]);
    folder
        .run(&["pack", "-f", "a.json", "a.json.gz"])
        .exits(1, "would both be written here");
    folder
        .run(&["pack", "--rm", "a.json"])
        .exits(1, "exists already");
    folder
        .run(&["convert", "-f", "a.json", "./a.json"])
        .exits(1, "also an input");
    folder
        .write("bad.json", "{\"a\": 1}")
        .run(&["pack", "-f", "bad.json", "-o", "a.json.reel"])
        .exits(1, "bad.json: not a trace");
    assert_eq!(
        [folder.read("a.json"), folder.read("a.json.reel")],
        [TRACE.as_bytes(), b"precious"]
    );
}

#[test]
fn a_file_that_is_no_trace_is_named_and_leaves_nothing_behind() {
    for (contents, cause) in [
        ("", "empty"),
        ("hello", "format"),
        ("[1, 2]", "no trace events"),
        ("{\"a\": []}", "no trace events"),
    ] {
        let folder = Folder::new();
        folder
            .write("in.json", contents)
            .run(&["pack", "in.json"])
            .exits(1, "in.json: not a trace")
            .exits(1, cause);
        assert_eq!(folder.names(), ["in.json"]);
    }
    Folder::new()
        .run(&["pack", "missing.json"])
        .exits(1, "missing.json: ");
    Folder::new()
        .run(&["convert", &case("stray-commas"), "out.xyz"])
        .exits(2, "output format is unknown");
}

#[test]
fn an_edited_capture_has_no_original() {
    let folder = Folder::new();
    folder.ok(&["cut", &transformer(), "--step", "2", "-o", "step.reel"]);
    folder
        .run(&["unpack", "step.reel"])
        .exits(1, "use `tracereel convert`");
}

#[test]
fn the_originals_digest_and_time_are_shown_and_its_time_comes_back() {
    let folder = Folder::new();
    let time = Duration::new(1_700_000_000, 500_000_000);
    folder
        .write("a.json.gz", gzipped(TRACE))
        .set_modified("a.json.gz", time)
        .ok(&["pack", "a.json.gz"]);
    let info = folder.ok(&["info", "--json", "a.json.reel"]).json();
    // The hash is from `xxhsum -H3`.
    let original = serde_json::json!({
        "bytes": TRACE.len(), "xxh3": "ea16562c971649ca", "is_exact": true, "modified": "2023-11-14T22:13:20.5Z",
    });
    assert_eq!(info["original"], original);
    assert_eq!(
        info["writer"],
        concat!("tracereel ", env!("CARGO_PKG_VERSION"))
    );
    assert!(
        folder
            .ok(&["info", "a.json.reel"])
            .text()
            .contains("modified 2023-11-14T22:13:20.5Z")
    );

    // A copy of the capture is still about the first file.
    folder.ok(&["convert", "a.json.reel", "copy.json.reel"]);
    folder.ok(&["unpack", "copy.json.reel"]);
    assert_eq!(
        folder
            .path("copy.json")
            .metadata()
            .unwrap()
            .modified()
            .unwrap(),
        SystemTime::UNIX_EPOCH + time
    );
}

#[test]
fn an_equivalent_of_the_original_is_not_called_exact() {
    let folder = Folder::new();
    let utf16: Vec<u8> = format!("\u{feff}{TRACE}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    folder
        .write("wide.json", utf16)
        .ok(&["convert", "wide.json", "deflated.pftrace"]);
    for name in ["wide.json", "deflated.pftrace"] {
        let capture = format!("{name}.reel");
        folder.ok(&["pack", name]);
        assert_eq!(
            folder.ok(&["info", "--json", &capture]).json()["original"]["is_exact"],
            false
        );
        folder
            .run(&["unpack", &capture, "-o", "-"])
            .exits(0, "not its very bytes");
        folder.run(&["pack", name]).exits(0, "packed already");
        folder
            .run(&["pack", "--rm", name])
            .exits(1, "do not unpack to identical bytes");
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    let mut child = folder
        .command(&["convert", &transformer(), "-", "--to", "json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_that_names_the_output() {
    for format in ["reel", "json", "pftrace", "parquet", "ndjson.gz"] {
        Folder::new()
            .run(&["convert", &transformer(), "/dev/full", "--to", format])
            .exits(1, "/dev/full: No space left");
    }
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_no_partial_output() {
    // Not SIGINT: a shell has its background jobs ignore that, and the command rightly leaves it so.
    for (signal, is_clean) in [("-TERM", true), ("-KILL", false)] {
        let folder = Folder::new();
        let mut child = folder
            .write("out.reel", "precious")
            .command(&["pack", "-f", "-", "-o", "out.reel"])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        // More than a pipe holds, so the command is at work once this returns.
        let mut input = child.stdin.take().unwrap();
        input
            .write_all(format!("[{}", r#"{"ph":"i","ts":1},"#.repeat(100_000)).as_bytes())
            .unwrap();
        assert!(
            std::process::Command::new("kill")
                .args([signal, &child.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
        assert!(!child.wait().unwrap().success());
        assert_eq!(
            (folder.read("out.reel"), folder.names() == ["out.reel"]),
            (b"precious".to_vec(), is_clean)
        );
    }
}

#[cfg(unix)]
#[test]
fn a_private_trace_gives_a_private_capture() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    std::fs::set_permissions(
        folder.write("a.json", TRACE).path("a.json"),
        PermissionsExt::from_mode(0o600),
    )
    .unwrap();
    folder.ok(&["pack", "a.json"]);
    assert_eq!(
        folder
            .path("a.json.reel")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
}
