//! `diff`.

use std::path::PathBuf;

use tracereel::{Change, DiffRow, GroupBy, Result, StatsOptions};

use super::filters::FilterArgs;
use super::stats::gather;
use crate::console::Console;
use crate::status::Status;
use crate::table::Heading::{Left, Right};
use crate::table::lay_out;
use crate::units::duration;

/// Show what got slower or faster, appeared or vanished
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tracereel diff before.reel after.reel --type kernel --fail-above 5%"
)]
pub struct DiffArgs {
    /// The earlier trace, or folder of ranks
    #[arg(value_name = "A")]
    before: PathBuf,
    /// The later one
    #[arg(value_name = "B")]
    after: PathBuf,
    /// What the rows are: name, type, device, stream, rank, step or dtype
    #[arg(long, default_value = "name")]
    by: GroupBy,
    /// Exit with status 4 if the total grew by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,
    /// How many rows to show in the table
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// Report every row as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filters: FilterArgs,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent: &f64| percent.is_finite())
        .ok_or("give a percentage such as 5%")
}

impl DiffArgs {
    pub fn run(self, console: &Console) -> Result<Status> {
        let mut options = StatsOptions::default();
        options.by = self.by;
        options.selection = self.filters.into();
        let (before, first_status) = gather(console, &[self.before], &options)?;
        let (after, second_status) = gather(console, &[self.after], &options)?;
        let diff = tracereel::diff(&before, &after);
        let printed = if self.json {
            console.print_json(&diff)
        } else {
            console.print(describe(&diff, self.top))
        };
        // The gate holds even if nobody reads the report to its end.
        if let Some(limit) = self.fail_above.filter(|&limit| diff.change_percent > limit) {
            console.say(format_args!(
                "tracereel: the total grew by {:.2}%, which is above {limit}%",
                diff.change_percent
            ));
            return Ok(Status::GateFailed);
        }
        printed.map(|()| first_status.worst(second_status))
    }
}

fn describe(diff: &tracereel::Diff, top: usize) -> Vec<String> {
    let headings = [
        Left("change"),
        Right("effect"),
        Right("delta"),
        Right("self before"),
        Right("self after"),
        Right("count"),
        Left("type"),
        Left("name"),
    ];
    let changed = diff.rows.iter().filter(|row| row.change != Change::Same);
    let mut lines = lay_out(&headings, changed.take(top).map(cells));
    let before = duration(diff.before_ns);
    let after = duration(diff.after_ns);
    lines.push(format!(
        "total: {before} -> {after} ({:+.2}%)",
        diff.change_percent
    ));
    lines
}

fn cells(row: &DiffRow) -> Vec<String> {
    let count = if row.count_before == row.count_after {
        row.count_after.to_string()
    } else {
        format!("{} -> {}", row.count_before, row.count_after)
    };
    let sign = if row.delta_ns > 0 { "+" } else { "" };
    vec![
        row.change.to_string(),
        format!("{:+.2}%", row.effect_percent),
        format!("{sign}{}", duration(row.delta_ns)),
        duration(row.before_ns),
        duration(row.after_ns),
        count,
        row.type_name.clone(),
        row.name.clone(),
    ]
}
