//! Starts and durations.
//!
//! Each lane is coded as the walk that its thread made: the time from one begin or end to the next.
//! A parent's duration is then only what follows its last child, so no stretch of time is paid for
//! twice. Each step is predicted from earlier steps between the same two names, in ticks of the
//! lane's clock.

mod coder;
mod estimate;
mod lane;
mod plan;
mod tick;

pub use coder::{NO_ROW, TimeCoder, TimeColumns, TimedSite};
pub use plan::LanePlan;
