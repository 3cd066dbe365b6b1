//! How the player ends. It tells `replay` through files, since a tool can exit with any status.

use std::path::PathBuf;

use crate::wire;

/// Gives up, and leaves the cause where `replay` looks for it.
pub fn fail(cause: &str) -> ! {
    _ = std::fs::write(beside_player(wire::FAILURE_FILE), cause);
    std::process::exit(1)
}

/// Shows that every call was made, and runs the exit handlers, from which tools also report.
pub fn finish() -> ! {
    _ = std::fs::write(beside_player(wire::FINISHED_FILE), "");
    std::process::exit(0)
}

fn beside_player(file: &str) -> PathBuf {
    let player = std::env::args_os().next().unwrap_or_default();
    PathBuf::from(player).with_file_name(file)
}
