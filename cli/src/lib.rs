//! The `tracereel` command line: it turns flags into calls of the `tracereel` crate, and picks the exit status.

mod commands;
mod console;
mod table;

use std::ffi::OsString;
use std::num::NonZeroUsize;

use clap::Parser;
use tracereel::Job;

use crate::commands::Command;
use crate::console::{Console, Status};

/// Archives, converts, analyses, records and replays performance traces.
///
/// Inputs are recognised by content, and `-` is standard input or output.
#[derive(Parser)]
#[command(
    name = "tracereel",
    bin_name = "tracereel",
    version,
    max_term_width = 100,
    after_help = "\
Example:
  tracereel pack trace.json.gz

Exit status: 0 done, 1 failed, 2 bad usage, 3 output written but damaged input left out, 4 a diff gate failed"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: all]
    #[arg(short = 'j', long, global = true, value_name = "N", help_heading = "Common options")]
    threads: Option<NonZeroUsize>,
    /// Replace outputs that exist
    #[arg(short, long, global = true, help_heading = "Common options")]
    force: bool,
    /// Refuse input that needs any repair
    #[arg(long, global = true, help_heading = "Common options")]
    strict: bool,
}

/// Runs the command that `args` spell, the program's name first, and gives its exit status.
///
/// It takes over the process's thread pool and its handling of Ctrl-C, so call it once.
pub fn run(args: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(usage) => {
            _ = usage.print();
            return usage.exit_code() as u8;
        }
    };
    let mut job = Job::default();
    (job.overwrite, job.strict) = (cli.force, cli.strict);
    let console = Console::new(job);
    let threads = cli.threads.map_or(0, NonZeroUsize::get);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global();
    let outcome = pool
        .map_err(|error| tracereel::Error::invalid(error.to_string()))
        .and_then(|()| cli.command.run(&console));
    outcome.unwrap_or_else(|error| console.fail(&error)) as u8
}

/// Makes Ctrl-C and termination remove unfinished outputs before the process ends.
fn clean_up_on_signals() {
    // This fails if a signal is ignored, as under `nohup`, and that choice should stand.
    _ = ctrlc::try_set_handler(|| {
        tracereel::discard_unfinished_outputs();
        std::process::exit(Status::Interrupted as i32);
    });
}
