use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::Value;

pub fn fixture(name: &str) -> String {
    format!("{}/../tests/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn case(name: &str) -> String {
    fixture(&format!("cases/{name}.json"))
}

pub fn transformer() -> String {
    fixture("traces/transformer.json.gz")
}

/// A trace of one span.
pub fn trace_of(name: &str) -> String {
    format!(r#"[{{"ph":"X","name":"{name}","ts":1,"dur":1}}]"#)
}

pub fn gzipped(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut gzip, bytes.as_ref()).unwrap();
    gzip.finish().unwrap()
}

pub struct Outcome {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, status: i32, message: &str) -> Self {
        assert!(
            self.status == status && self.stderr.contains(message),
            "status {}: {}",
            self.status,
            self.stderr
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.stdout).unwrap()
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }

    /// The rows of NDJSON output.
    pub fn rows(&self) -> Vec<Value> {
        self.text()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

/// An empty folder to run commands in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn set_modified(&self, name: &str, since_1970: Duration) -> &Self {
        let file = fs::File::options()
            .write(true)
            .open(self.path(name))
            .unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + since_1970)
            .unwrap();
        self
    }

    /// The name and count of each row of `stats`.
    #[track_caller]
    pub fn counts(&self, input: &str) -> Vec<(String, u64)> {
        let stats = self.ok(&["stats", "--json", input]).json();
        let count = |row: &Value| {
            (
                row["name"].as_str().unwrap().to_owned(),
                row["count"].as_u64().unwrap(),
            )
        };
        stats["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(count)
            .collect()
    }

    /// The names in it, hidden ones too.
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(&self.0)
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tracereel"));
        command.args(args).current_dir(&self.0);
        command
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        let output = self.command(args).output().unwrap();
        Outcome {
            status: output.status.code().unwrap(),
            stdout: output.stdout,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> Outcome {
        self.run(args).exits(0, "")
    }

    /// A trace's rows.
    #[track_caller]
    pub fn rows(&self, input: &str) -> Vec<Value> {
        self.ok(&["convert", input, "-", "--to", "ndjson"]).rows()
    }

    /// The names at the two ends of each arrow that Perfetto would draw.
    pub fn arrows(&self, input: &str) -> Vec<String> {
        self.ok(&["convert", "-f", input, "arrows.pftrace"]);
        let rows = self.rows("arrows.pftrace");
        let under = |point: &Value| {
            let is_there = |row: &&Value| {
                row["kind"] == "span"
                    && ["process", "thread", "start_ns"]
                        .iter()
                        .all(|key| row[key] == point[key])
            };
            rows.iter().rfind(is_there).unwrap()["name"]
                .as_str()
                .unwrap()
                .to_owned()
        };
        let start_of = |end: &Value| {
            rows.iter()
                .find(|row| {
                    row["kind"] == "flow_start"
                        && row["attributes"]["id"] == end["attributes"]["id"]
                })
                .unwrap()
        };
        let ends = rows
            .iter()
            .filter(|row| row["kind"] == "flow_end" || row["kind"] == "flow_step");
        let mut arrows: Vec<_> = ends
            .map(|end| format!("{} > {}", under(start_of(end)), under(end)))
            .collect();
        arrows.sort();
        arrows
    }
}

/// One column of the rows of one kind.
pub fn column(rows: &[Value], kind: &str, name: &str) -> Value {
    rows.iter()
        .filter(|row| row["kind"] == kind)
        .map(|row| row[name].clone())
        .collect()
}
