//! Everything that the user sees: reports on stdout, messages and progress on stderr.

use std::fmt::Display;
use std::fs::Metadata;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use tracereel::model::{Notes, Severity};
use tracereel::{Error, Job, Result, TerminalSafe, is_terminal_control};

use crate::remedy::explain;
use crate::status::Status;

/// How often the progress bar is drawn. Work that is done sooner shows none.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

/// `text` with control characters escaped, so that a trace cannot drive the terminal.
pub fn printable(text: impl Display) -> String {
    let mut out = String::new();
    for c in text.to_string().chars() {
        if is_terminal_control(c) {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

pub struct Console {
    pub job: Job,
    bar: ProgressBar,
}

impl Console {
    pub fn new(job: Job) -> Self {
        Self {
            job,
            bar: ProgressBar::hidden(),
        }
    }

    pub fn say(&self, message: impl Display) {
        let line = printable(message) + "\n";
        _ = self.bar.suspend(|| io::stderr().write_all(line.as_bytes()));
    }

    /// Reports an error, if it is a failure.
    pub fn fail(&self, error: &Error) -> Status {
        let status = Status::of(error);
        if status == Status::Failed {
            self.say(format_args!("tracereel: {}", explain(error)));
        }
        status
    }

    /// Reports notes about a file, and tells whether part of it was lost.
    pub fn notes(&self, file: &Path, notes: &Notes) -> Status {
        for note in &notes.0 {
            self.say(format_args!("{}: {note}", file.display()));
        }
        notes
            .first(Severity::Damaged)
            .map_or(Status::Done, |_| Status::Damaged)
    }

    /// Prints lines of a report, escaping whatever came from a trace.
    pub fn print(&self, lines: impl IntoIterator<Item = impl Display>) -> Result<()> {
        let text: String = lines
            .into_iter()
            .map(|line| printable(line) + "\n")
            .collect();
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
        let files = inputs
            .into_iter()
            .filter_map(|input| input.as_ref().metadata().ok());
        let total = files
            .filter(Metadata::is_file)
            .map(|about| about.len())
            .sum();
        let (done, wait) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || self.show_progress(total, &wait));
            let result = work();
            drop(done);
            result
        })
    }

    /// Draws the bar until the sender of `wait` is dropped. A `total` of 0 is one that is not known.
    fn show_progress(&self, total: u64, wait: &Receiver<()>) {
        let (template, most) = match total {
            0 => ("{spinner} {bytes}, {elapsed}", u64::MAX),
            _ => ("{wide_bar} {bytes} of {total_bytes}, {elapsed}", total),
        };
        self.bar
            .set_style(ProgressStyle::with_template(template).expect("the template is valid"));
        self.bar.set_length(total);
        while wait.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if self.bar.is_hidden() {
                self.bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            self.bar.set_position(self.job.bytes_read().min(most));
        }
        self.bar.finish_and_clear();
    }
}
