//! Where the time went: by name or any other grouping, and on each device.

mod builder;
mod collect;
mod device;
mod grouping;
mod groups;
mod options;
mod report;
mod straggler;
mod sweep;
mod tag;

pub use builder::{Added, StatsBuilder};
pub use options::{GroupBy, StatsOptions};
pub use report::{DeviceStats, KernelDetail, Stats, StatsRow, Straggler};
