use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use indicatif::DecimalBytes;
use tracereel::{Archived, Error, Result, Task};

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
    /// Delete each input once its capture is on disk and has been unpacked and found identical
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
        run(console, &tasks, self.json, |task| {
            tracereel::pack(&task.input, &task.output, self.rm, &console.job)
        })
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
        run(console, &tasks, false, |task| tracereel::unpack(&task.input, &task.output, &console.job))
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

fn run(
    console: &Console,
    tasks: &[Task],
    json: bool,
    work: impl Fn(&Task) -> Result<Archived> + Sync,
) -> Result<Status> {
    if !tasks.iter().all(writes_to_stdout) {
        crate::clean_up_on_signals();
    }
    let report = |task: &Task| match tracereel::unless_other_json(work(task), task.was_found) {
        Ok(Some(done)) => {
            // The capture keeps damaged text too, so nothing was left out.
            console.notes(&task.input, &done.notes);
            let sizes = sizes(done.original_bytes, done.capture_bytes);
            console.say(format_args!("{} -> {}: {sizes}", task.input.display(), task.output.display()));
            (Status::Done, Some(done))
        }
        Ok(None) => {
            console.say(format_args!("{}: skipped, since it is not a trace", task.input.display()));
            (Status::Done, None)
        }
        Err(error) => (console.fail(&error), None),
    };
    let outcomes =
        console.with_progress(tasks.iter().map(|task| &task.input), || tracereel::run_tasks(tasks, report));
    let done: Vec<_> =
        tasks.iter().zip(&outcomes).filter_map(|(task, (_, done))| Some((task, done.as_ref()?))).collect();
    if done.len() > 1 {
        let total = |size: fn(&Archived) -> u64| done.iter().map(|(_, done)| size(done)).sum();
        console.say(format_args!(
            "{} files: {}",
            done.len(),
            sizes(total(|done| done.original_bytes), total(|done| done.capture_bytes))
        ));
    }
    if json {
        let rows = done.iter().map(|(task, done)| {
            serde_json::json!({
                "input": task.input.to_string_lossy(), "output": task.output.to_string_lossy(), "events": done.events,
                "original_bytes": done.original_bytes, "capture_bytes": done.capture_bytes,
            })
        });
        console.print_json(&rows.collect::<Vec<_>>())?;
    }
    Ok(outcomes.iter().fold(Status::Done, |status, &(outcome, _)| status.worst(outcome)))
}
