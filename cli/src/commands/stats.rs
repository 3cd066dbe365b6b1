//! `stats`.

use std::path::PathBuf;

use tracereel::{GroupBy, Result, Stats, StatsOptions};

use super::filters::FilterArgs;
use super::stats_report::{describe, write_csv};
use crate::console::Console;
use crate::status::Status;

/// Show where the time went
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tracereel stats trace.json.reel --type kernel\n  tracereel stats ranks/ --by rank"
)]
pub struct StatsArgs {
    /// Traces in any format, or folders of ranks
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// What the rows are: name, type, device, stream, rank, step or dtype
    #[arg(long, default_value = "name")]
    by: GroupBy,
    /// List kernels, with grid, group, registers, LDS, occupancy, dtype, quantisation and activation
    #[arg(long)]
    kernels: bool,
    /// How many rows to show in the table
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// Report every row as JSON
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Report every row as CSV
    #[arg(long)]
    csv: bool,
    #[command(flatten)]
    filters: FilterArgs,
}

/// Adds traces up, and reports what was noticed in them.
pub fn gather(
    console: &Console,
    inputs: &[PathBuf],
    options: &StatsOptions,
) -> Result<(Stats, Status)> {
    let (stats, notes) =
        console.with_progress(inputs, || tracereel::stats(inputs, options, &console.job))?;
    let mut status = Status::Done;
    for (file, notes) in &notes {
        status = status.worst(console.notes(file, notes));
    }
    for warning in &stats.warnings {
        console.say(format_args!("warning: {warning}"));
    }
    Ok((stats, status))
}

impl StatsArgs {
    pub fn run(self, console: &Console) -> Result<Status> {
        let mut options = StatsOptions::default();
        options.by = self.by;
        options.kernels = self.kernels;
        options.selection = self.filters.into();
        let (stats, status) = gather(console, &self.inputs, &options)?;
        if self.json {
            console.print_json(&stats)?;
        } else if self.csv {
            write_csv(&stats.rows)?;
        } else {
            console.print(describe(&stats, self.top))?;
        }
        Ok(status)
    }
}
