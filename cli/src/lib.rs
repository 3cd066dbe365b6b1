//! The `tracereel` command line: it turns flags into calls of the `tracereel` crate, and picks the exit status.

mod cli;
mod commands;
mod console;
mod names;
mod remedy;
mod signals;
mod status;
mod table;
mod units;

use std::ffi::OsString;
use std::num::NonZeroUsize;

use clap::{CommandFactory, Parser};
use tracereel::Job;

use crate::cli::Cli;
use crate::console::Console;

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
    job.overwrite = cli.force;
    job.strict = cli.strict;
    let console = Console::new(job);
    let threads = cli.threads.map_or(0, NonZeroUsize::get);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .use_current_thread()
        .build_global();
    let outcome = pool
        .map_err(|error| tracereel::Error::invalid(error.to_string()))
        .and_then(|()| cli.command.run(&console, Cli::command));
    outcome.unwrap_or_else(|error| console.fail(&error)) as u8
}
