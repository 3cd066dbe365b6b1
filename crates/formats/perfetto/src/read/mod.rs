//! Reads a Perfetto trace: track events become typed events, and every packet is kept.

mod annotations;
mod clocks;
mod counters;
mod decode;
mod event;
mod legacy;
mod metadata;
mod pass;
mod sequence;
mod size;
mod source;
mod staging;
mod tracks;
mod twice;
mod untyped;

pub use source::{Keep, PerfettoSource, is_outdated};
