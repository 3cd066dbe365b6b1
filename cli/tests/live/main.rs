//! `record` and `replay`, against mock runtimes and logging tools that the C compiler builds.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod record;
mod replay;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;
use tracereel::Capture;
use tracereel::model::{ActivityType, Event};

/// A folder that holds the mock runtime as `mock`, and that commands run in.
struct Bench(TempDir);

impl Bench {
    fn new() -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        bench.compile("mock_runtime.c", "mock", &["-pthread", "-ldl"]);
        bench
    }

    fn compile(&self, source: &str, output: &str, flags: &[&str]) {
        let source = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../tests/runtimes")
            .join(source);
        assert!(
            self.command("cc")
                .arg(source)
                .args(["-o", output])
                .args(flags)
                .status()
                .unwrap()
                .success()
        );
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.0).env("TOOL_LOG", "log");
        command
    }

    /// The binary, with arguments that are separated by spaces.
    fn tracereel(&self, arguments: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_tracereel"));
        command.args(arguments.split(' '));
        command
    }

    /// Runs the binary to success, and tells what it said.
    fn run(&self, arguments: &str) -> String {
        said(self.tracereel(arguments).output().unwrap(), 0)
    }

    fn capture(&self, name: &str) -> Capture {
        Capture::open(self.path(name)).unwrap()
    }

    /// Something about each event of a type in `run.reel`.
    fn events<T>(&self, activity: ActivityType, about: impl Fn(Event<'_>) -> T) -> Vec<T> {
        let batches: Vec<_> = self
            .capture("run.reel")
            .batches()
            .map(Result::unwrap)
            .collect();
        batches
            .iter()
            .flat_map(|batch| batch.events())
            .filter(|event| event.activity() == activity)
            .map(about)
            .collect()
    }
}

#[track_caller]
fn said(output: Output, status: i32) -> String {
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{said}");
    said
}
