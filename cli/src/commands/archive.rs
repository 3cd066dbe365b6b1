//! `pack` and `unpack`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use indicatif::DecimalBytes;
use tracereel::{Archived, Error, PackOptions, PassedOver, Plan, Result, Task};

use crate::console::Console;
use crate::status::Status;

/// Pack Chrome JSON or Perfetto files into captures that unpack to the same bytes
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tracereel pack trace.json.gz      # writes trace.json.reel\n  tracereel pack --rm traces/"
)]
pub struct PackArgs {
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

impl PackArgs {
    pub fn run(self, console: &Console) -> Result<Status> {
        let mut options = PackOptions::default();
        options.remove_input = self.rm;
        let plan = Plan::pack(&self.paths, self.output.as_deref(), &options)?;
        if plan.tasks().iter().any(writes_to_stdout)
            && (self.json || std::io::stdout().is_terminal())
        {
            let cause =
                "the capture would be mixed with other output; name a file with -o, or redirect it";
            return Err(Error::invalid(cause));
        }
        let (done, status) = run(console, &plan);
        if plan.tasks().is_empty() {
            console.say("no trace is left to pack");
        }
        if self.json {
            let rows: Vec<_> = done.iter().map(|(task, done)| report(task, done)).collect();
            console.print_json(&rows)?;
        }
        Ok(status)
    }
}

/// Give back the files from which captures were packed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracereel unpack trace.json.reel   # writes trace.json")]
pub struct UnpackArgs {
    /// Captures, or folders to search
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The file, or a folder for several [default: beside each capture]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl UnpackArgs {
    pub fn run(self, console: &Console) -> Result<Status> {
        let (_, status) = run(console, &Plan::unpack(&self.paths, self.output.as_deref())?);
        Ok(status)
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

/// Runs a plan, and says what each task did and what they add up to. Tells those that succeeded.
fn run(console: &Console, plan: &Plan) -> (Vec<(Task, Archived)>, Status) {
    if !plan.tasks().iter().all(writes_to_stdout) {
        crate::signals::clean_up_on_signals();
    }
    let inputs = plan.tasks().iter().map(|task| &task.input);
    let outcome = console.with_progress(inputs, || {
        plan.run(&console.job, |task, result| announce(console, task, result))
    });
    let mut done = Vec::new();
    let mut status = Status::Done;
    for (task, result) in outcome.results {
        match result {
            Ok(archived) => done.push((task, archived)),
            Err(error) => status = status.worst(Status::of(&error)),
        }
    }
    if done.len() > 1 {
        let original_bytes = done.iter().map(|(_, done)| done.original_bytes).sum();
        let capture_bytes = done.iter().map(|(_, done)| done.capture_bytes).sum();
        console.say(format_args!(
            "{} files: {}",
            done.len(),
            sizes(original_bytes, capture_bytes)
        ));
    }
    for line in outcome.passed_over.iter().flat_map(PassedOver::describe) {
        console.say(line);
    }
    (done, status)
}

fn announce(console: &Console, task: &Task, result: &Result<Archived>) {
    let done = match result {
        Ok(done) => done,
        Err(error) => {
            console.fail(error);
            return;
        }
    };
    // The capture keeps damaged text too, so nothing was left out.
    console.notes(&task.input, &done.notes);
    let sizes = sizes(done.original_bytes, done.capture_bytes);
    let earlier = if done.was_packed_earlier {
        "packed already; "
    } else {
        ""
    };
    console.say(format_args!(
        "{} -> {}: {earlier}{sizes}",
        task.input.display(),
        task.output.display()
    ));
}

fn report(task: &Task, done: &Archived) -> serde_json::Value {
    serde_json::json!({
        "input": task.input.to_string_lossy(),
        "output": task.output.to_string_lossy(),
        "events": done.events,
        "original_bytes": done.original_bytes,
        "capture_bytes": done.capture_bytes,
    })
}
