//! The options that every command takes.

use std::num::NonZeroUsize;

use crate::commands::Command;

/// Archives, converts, analyses, records and replays performance traces.
///
/// Inputs are recognised by content, and `-` is standard input or output.
#[derive(clap::Parser)]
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
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Threads to use [default: all]
    #[arg(
        short = 'j',
        long,
        global = true,
        value_name = "N",
        help_heading = "Common options"
    )]
    pub threads: Option<NonZeroUsize>,
    /// Replace outputs that exist
    #[arg(short, long, global = true, help_heading = "Common options")]
    pub force: bool,
    /// Refuse input that needs any repair
    #[arg(long, global = true, help_heading = "Common options")]
    pub strict: bool,
}
