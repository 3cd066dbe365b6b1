//! `convert`.

use std::path::PathBuf;

use tracereel::{Format, Result};

use super::output::output_format;
use crate::console::Console;
use crate::status::Status;

/// Convert any trace to another format
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracereel convert trace.json.reel trace.pftrace")]
pub struct ConvertArgs {
    /// Any trace
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The output. Its extension picks the format
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// The format: reel, json, pftrace, parquet or ndjson, with .gz or .zst where they apply
    #[arg(long, value_name = "FORMAT")]
    to: Option<Format>,
}

impl ConvertArgs {
    pub fn run(self, console: &Console) -> Result<Status> {
        let Some(format) = output_format(console, &self.output, self.to) else {
            return Ok(Status::Usage);
        };
        let convert = || tracereel::convert(&self.input, &self.output, Some(format), &console.job);
        Ok(console.notes(&self.input, &console.with_progress([&self.input], convert)?))
    }
}
