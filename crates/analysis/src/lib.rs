//! Cuts, merges and summarises traces, whatever format they came from.

mod cut;
mod demangle;
mod diff;
mod merge;
mod ranks;
mod selection;
mod stats;
#[cfg(test)]
mod testing;

pub use cut::Cut;
pub use diff::{Change, Diff, DiffRow, diff};
pub use merge::{Align, Merge, MergeInput};
pub use regex::Regex;
pub use selection::Selection;
pub use stats::{
    Added, DeviceStats, GroupBy, KernelDetail, Stats, StatsBuilder, StatsOptions, StatsRow,
    Straggler,
};
