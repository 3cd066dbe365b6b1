//! `cut` and `merge`.

use std::path::PathBuf;

use tracereel::{Align, Format, Result};

use super::filters::FilterArgs;
use super::output::output_format;
use crate::console::Console;
use crate::status::Status;

#[derive(clap::Args)]
struct OutputArgs {
    /// The output. Its extension picks the format
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The format: reel, json, pftrace, parquet or ndjson, with .gz or .zst where they apply
    #[arg(long)]
    format: Option<Format>,
}

/// Take part of a trace, as a whole trace
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracereel cut trace.json.reel --step 12 -o step.pftrace")]
pub struct CutArgs {
    /// Any trace
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[command(flatten)]
    destination: OutputArgs,
    #[command(flatten)]
    filters: FilterArgs,
}

impl CutArgs {
    pub fn run(self, console: &Console) -> Result<Status> {
        let OutputArgs { output, format } = self.destination;
        let Some(format) = output_format(console, &output, format) else {
            return Ok(Status::Usage);
        };
        let cut = || {
            tracereel::cut(
                &self.input,
                &output,
                Some(format),
                &self.filters.into(),
                &console.job,
            )
        };
        Ok(console.notes(&self.input, &console.with_progress([&self.input], cut)?))
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum AlignBy {
    None,
    Collectives,
}

/// Put many traces on one timeline
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tracereel merge ranks/ --step 12 --align collectives -o step.pftrace"
)]
pub struct MergeArgs {
    /// Traces in any format, or folders to search
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    destination: OutputArgs,
    /// Remove clock offsets between hosts, using the ends of matching collectives
    #[arg(long, value_enum, default_value = "none")]
    align: AlignBy,
    #[command(flatten)]
    filters: FilterArgs,
}

impl MergeArgs {
    pub fn run(self, console: &Console) -> Result<Status> {
        let OutputArgs { output, format } = self.destination;
        let Some(format) = output_format(console, &output, format) else {
            return Ok(Status::Usage);
        };
        let align = match self.align {
            AlignBy::None => Align::None,
            AlignBy::Collectives => Align::Collectives,
        };
        let merge = || {
            tracereel::merge(
                &self.inputs,
                &output,
                Some(format),
                &self.filters.into(),
                align,
                &console.job,
            )
        };
        Ok(console.notes(&output, &console.with_progress(&self.inputs, merge)?))
    }
}
