//! What keeps a stranger's trace from doing harm: escapes on a real terminal, and a relocatable executable.

use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::support::Folder;

/// What a command shows on a terminal.
fn shown(folder: &Folder, args: &[&str]) -> String {
    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let name = std::ffi::OsString::from_vec(ptsname(&screen, Vec::new()).unwrap().into_bytes());
    let terminal = File::options().write(true).open(name).unwrap();
    let mut child = folder
        .command(args)
        .stdout(terminal.try_clone().unwrap())
        .stderr(terminal)
        .spawn()
        .unwrap();
    let mut bytes = Vec::new();
    // The end of a terminal's output is an error.
    _ = File::from(screen).read_to_end(&mut bytes);
    assert!(child.wait().unwrap().success());
    String::from_utf8(bytes).unwrap()
}

#[test]
fn no_command_passes_a_traces_escape_sequences_to_a_terminal() {
    let name = "before\u{1b}]0;title\u{7}\u{9b}2J\u{202e}after";
    let folder = Folder::new();
    folder.write(
        "a.json",
        format!(r#"[{{"ph":"X","name":"{name}","cat":"{name}","ts":1,"dur":1}}]"#),
    );
    folder.ok(&["pack", "a.json"]);
    for command in [
        "stats a.json --csv",
        "stats a.json --json",
        "stats a.json",
        "info a.json",
        "replay a.json",
        "convert a.json - --to json",
        "convert a.json /dev/stdout --to ndjson",
        "unpack a.json.reel -o -",
    ] {
        let text = shown(&folder, &command.split(' ').collect::<Vec<_>>());
        assert!(
            text.contains("before") && !text.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']),
            "{command}: {text:?}"
        );
    }
    assert!(
        folder
            .ok(&["stats", "a.json", "--csv"])
            .text()
            .contains(name)
    );
}

#[test]
fn the_executable_is_position_independent() {
    const SHARED_OBJECT: u16 = 3;
    let mut header = [0; 18];
    File::open(env!("CARGO_BIN_EXE_tracereel"))
        .unwrap()
        .read_exact(&mut header)
        .unwrap();
    assert_eq!(u16::from_ne_bytes([header[16], header[17]]), SHARED_OBJECT);
}
