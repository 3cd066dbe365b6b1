//! The numbers that vary within a site: ids, addresses and sizes.
//!
//! Each key has a register that holds its last value, and a stream for its residuals. Each slot has
//! a [predictor](crate::fb::Predictor), chosen by trial on a sample.

mod choose;
mod history;
mod model;
mod plan;
mod rate;
mod rows;
mod rule;

pub use choose::choose_predictors;
pub use model::SlotModel;
pub use plan::SlotPlan;
pub use rows::{SlotRows, SlottedSite};
pub use rule::{Predictor, REGISTERS};
