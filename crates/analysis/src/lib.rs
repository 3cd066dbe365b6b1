//! Cuts, merges and summarises traces, whatever format they came from.

mod cut;
mod diff;
mod launches;
mod merge;
mod scan;
mod stats;

pub use cut::{Cut, Selection};
pub use diff::{Change, Diff, DiffRow, diff};
pub use launches::Launches;
pub use merge::{Align, Merge, MergeInput};
pub use regex::Regex;
pub use stats::{DeviceStats, GroupBy, KernelDetail, Stats, StatsBuilder, StatsOptions, StatsRow, Straggler};
