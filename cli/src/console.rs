//! Everything that the user sees: reports on stdout, messages and progress on stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use tracereel::model::{Notes, Severity};
use tracereel::{Error, Job, Result, TerminalSafe, is_terminal_control};

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Damaged = 3,
    GateFailed = 4,
    Interrupted = 130,
}

impl Status {
    /// The more serious of two outcomes.
    pub fn worst(self, other: Self) -> Self {
        if self == Self::Done || other == Self::Failed { other } else { self }
    }
}

/// `text` with control characters escaped, so that a trace cannot drive the terminal.
pub fn printable(text: impl Display) -> String {
    let mut out = String::new();
    for c in text.to_string().chars() {
        if is_terminal_control(c) { out.extend(c.escape_default()) } else { out.push(c) }
    }
    out
}

/// A time in the unit that suits it, to three or four digits.
pub fn duration(ns: i64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let Some((size, unit)) = units.into_iter().find(|&(size, _)| ns.unsigned_abs() as f64 >= size) else {
        return format!("{ns} ns");
    };
    let value = ns as f64 / size;
    format!("{value:.*} {unit}", if value.abs() >= 100.0 { 1 } else { 2 })
}

pub struct Console {
    pub job: Job,
    bar: ProgressBar,
}

impl Console {
    pub fn new(job: Job) -> Self {
        Self { job, bar: ProgressBar::hidden() }
    }

    pub fn say(&self, message: impl Display) {
        let line = printable(message) + "\n";
        _ = self.bar.suspend(|| io::stderr().write_all(line.as_bytes()));
    }

    /// Reports an error. A closed pipe is none: its reader has had enough.
    pub fn fail(&self, error: &Error) -> Status {
        if error.is_broken_pipe() {
            return Status::Done;
        }
        self.say(format_args!("tracereel: {error}"));
        Status::Failed
    }

    /// Reports notes about a file, and tells whether part of it was lost.
    pub fn notes(&self, file: &Path, notes: &Notes) -> Status {
        notes.0.iter().for_each(|note| self.say(format_args!("{}: {note}", file.display())));
        notes.first(Severity::Damaged).map_or(Status::Done, |_| Status::Damaged)
    }

    /// Prints lines of a report, escaping whatever came from a trace.
    pub fn print(&self, lines: impl IntoIterator<Item = impl Display>) -> Result<()> {
        let text: String = lines.into_iter().map(|line| printable(line) + "\n").collect();
        Ok(io::stdout().write_all(text.as_bytes())?)
    }

    pub fn print_json(&self, report: &impl serde::Serialize) -> Result<()> {
        // JSON lets some control characters stand bare, but a terminal would obey them.
        let mut output = BufWriter::new(TerminalSafe(io::stdout().lock()));
        serde_json::to_writer_pretty(&mut output, report).map_err(io::Error::from)?;
        writeln!(output)?;
        Ok(output.flush()?)
    }

    /// Runs `work`, which reads `inputs`, with a progress bar if it is long and stderr is a terminal.
    pub fn with_progress<T>(
        &self,
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
        work: impl FnOnce() -> T,
    ) -> T {
        if !io::stderr().is_terminal() {
            return work();
        }
        let total = inputs
            .into_iter()
            .filter_map(|input| input.as_ref().metadata().ok())
            .filter(|about| about.is_file())
            .map(|about| about.len())
            .sum();
        let template = if total > 0 {
            "{wide_bar} {bytes} of {total_bytes}, {elapsed}"
        } else {
            "{spinner} {bytes}, {elapsed}"
        };
        self.bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
        self.bar.set_length(total);
        let (done, wait) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while wait.recv_timeout(Duration::from_millis(250)) == Err(RecvTimeoutError::Timeout) {
                    if self.bar.is_hidden() {
                        self.bar.set_draw_target(ProgressDrawTarget::stderr());
                    }
                    self.bar.set_position(if total > 0 {
                        self.job.bytes_read().min(total)
                    } else {
                        self.job.bytes_read()
                    });
                }
                self.bar.finish_and_clear();
            });
            (work(), drop(done)).0
        })
    }
}
