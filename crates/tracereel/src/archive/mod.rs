//! Packing, unpacking, and the checking and mending of captures.

mod earlier;
mod names;
mod pack;
mod passed_over;
mod plan;
mod removal;
mod report;
mod salvage;
mod unpack;

pub use pack::{PackOptions, pack};
pub use passed_over::PassedOver;
pub use plan::{Plan, PlanOutcome, Task};
pub use report::Archived;
pub use salvage::{Salvaged, recover, verify, verify_all};
pub use unpack::unpack;
