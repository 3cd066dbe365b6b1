use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use indicatif::DecimalBytes;
use tracereel::{Archived, Error, PassedOver, Result, Task};

use crate::console::{Console, Status};

/// Pack Chrome JSON or Perfetto files into captures that unpack to the same bytes
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tracereel pack trace.json.gz      # writes trace.json.reel\n  tracereel pack --rm traces/"
)]
pub struct Pack {
    /// Files, or folders to search
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The capture, or a folder for several [default: beside each input]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Delete each finished trace once its capture is on disk and has been unpacked and found identical
    #[arg(long)]
    rm: bool,
    /// Report sizes as JSON on standard output
    #[arg(long)]
    json: bool,
}

impl Pack {
    pub fn run(self, console: &Console) -> Result<Status> {
        let tasks = tracereel::plan_pack(&self.paths, self.output.as_deref())?;
        if tasks.iter().any(writes_to_stdout) && (self.json || std::io::stdout().is_terminal()) {
            return Err(Error::invalid(
                "the capture would be mixed with other output; name a file with -o, or redirect it",
            ));
        }
        let outcomes =
            run(console, &tasks, |task| tracereel::pack(&task.input, &task.output, self.rm, &console.job));
        let taken = tasks.iter().zip(&outcomes).filter(|(_, outcome)| !matches!(outcome, Outcome::NoTrace));
        let taken = taken.map(|(task, _)| task.input.as_path());
        for line in
            PassedOver::find(&self.paths, self.output.as_deref(), taken).iter().flat_map(PassedOver::describe)
        {
            console.say(line);
        }
        if tasks.is_empty() {
            console.say("no trace is left to pack");
        }
        if self.json {
            console.print_json(&report(&tasks, &outcomes))?;
        }
        Ok(status(&outcomes))
    }
}

/// Give back the files from which captures were packed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracereel unpack trace.json.reel   # writes trace.json")]
pub struct Unpack {
    /// Captures, or folders to search
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The file, or a folder for several [default: beside each capture]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl Unpack {
    pub fn run(self, console: &Console) -> Result<Status> {
        let tasks = tracereel::plan_unpack(&self.paths, self.output.as_deref())?;
        Ok(status(&run(console, &tasks, |task| tracereel::unpack(&task.input, &task.output, &console.job))))
    }
}

fn writes_to_stdout(task: &Task) -> bool {
    task.output == Path::new("-")
}

fn sizes(original: u64, capture: u64) -> String {
    format!(
        "{} original, {} capture, ratio {:.1}",
        DecimalBytes(original),
        DecimalBytes(capture),
        original as f64 / capture as f64
    )
}

/// What became of one task.
enum Outcome {
    Done(Archived),
    /// Its input was found in a folder, and turned out to be other JSON.
    NoTrace,
    Failed(Status),
}

impl Outcome {
    fn done(&self) -> Option<&Archived> {
        match self {
            Self::Done(done) => Some(done),
            _ => None,
        }
    }
}

/// Runs the tasks, and says what each did and what they add up to.
fn run(console: &Console, tasks: &[Task], work: impl Fn(&Task) -> Result<Archived> + Sync) -> Vec<Outcome> {
    if !tasks.iter().all(writes_to_stdout) {
        crate::clean_up_on_signals();
    }
    let run_one = |task: &Task| match tracereel::unless_other_json(work(task), task.was_found) {
        Ok(Some(done)) => {
            // The capture keeps damaged text too, so nothing was left out.
            console.notes(&task.input, &done.notes);
            let sizes = sizes(done.original_bytes, done.capture_bytes);
            let earlier = if done.was_packed_earlier { "packed already; " } else { "" };
            console.say(format_args!(
                "{} -> {}: {earlier}{sizes}",
                task.input.display(),
                task.output.display()
            ));
            Outcome::Done(done)
        }
        Ok(None) => Outcome::NoTrace,
        Err(error) => Outcome::Failed(console.fail(&error)),
    };
    let outcomes =
        console.with_progress(tasks.iter().map(|task| &task.input), || tracereel::run_tasks(tasks, run_one));
    let done: Vec<_> = outcomes.iter().filter_map(Outcome::done).collect();
    if done.len() > 1 {
        let original_bytes = done.iter().map(|done| done.original_bytes).sum();
        let capture_bytes = done.iter().map(|done| done.capture_bytes).sum();
        console.say(format_args!("{} files: {}", done.len(), sizes(original_bytes, capture_bytes)));
    }
    outcomes
}

fn status(outcomes: &[Outcome]) -> Status {
    outcomes.iter().fold(Status::Done, |status, outcome| match outcome {
        Outcome::Failed(failure) => status.worst(*failure),
        _ => status,
    })
}

fn report(tasks: &[Task], outcomes: &[Outcome]) -> Vec<serde_json::Value> {
    let rows = tasks.iter().zip(outcomes).filter_map(|(task, outcome)| {
        let done = outcome.done()?;
        Some(serde_json::json!({
            "input": task.input.to_string_lossy(),
            "output": task.output.to_string_lossy(),
            "events": done.events,
            "original_bytes": done.original_bytes,
            "capture_bytes": done.capture_bytes,
        }))
    });
    rows.collect()
}
