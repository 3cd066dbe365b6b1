//! The options of `cut`, `merge`, `stats` and `diff`.

use std::ops::RangeInclusive;

use tracereel::{Regex, Selection};

/// The options that select part of a trace.
#[derive(clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct FilterArgs {
    /// A step, or steps with both ends included, and the kernels that they launched
    #[arg(long, value_name = "N|N..M", value_parser = Selection::parse_steps)]
    step: Option<RangeInclusive<u64>>,
    /// Text in the names of the annotations that are steps [default: ProfilerStep#N]
    #[arg(long, value_name = "TEXT")]
    step_name: Option<String>,
    /// The earliest time, from the trace's start, such as 1.5s or 200us
    #[arg(long, value_name = "TIME", value_parser = Selection::parse_time)]
    from: Option<i64>,
    /// The time after the latest
    #[arg(long, value_name = "TIME", value_parser = Selection::parse_time)]
    to: Option<i64>,
    /// Types to keep, as `info` lists them
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    types: Vec<String>,
    /// Types to leave out
    #[arg(long, value_name = "TYPE", value_delimiter = ',')]
    drop_type: Vec<String>,
    /// Keep names that contain a match
    #[arg(long, value_name = "REGEX")]
    name: Option<Regex>,
    /// Keep only the activities of these devices
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = device_number)]
    device: Vec<u32>,
    /// Ranks to keep
    #[arg(long, value_name = "N", value_delimiter = ',')]
    rank: Vec<u32>,
}

/// Takes `0`, or `cuda:0` as `info` prints it.
fn device_number(text: &str) -> Result<u32, std::num::ParseIntError> {
    text.rsplit(':').next().unwrap_or(text).parse()
}

impl From<FilterArgs> for Selection {
    fn from(filters: FilterArgs) -> Self {
        let mut selection = Self::default();
        selection.steps = filters.step;
        selection.step_name = filters.step_name;
        selection.from_ns = filters.from;
        selection.to_ns = filters.to;
        selection.types = filters.types;
        selection.drop_types = filters.drop_type;
        selection.name = filters.name;
        selection.devices = filters.device;
        selection.ranks = filters.rank;
        selection
    }
}
