//! Reads a Perfetto trace: track events become typed events, and every packet is kept.

mod again;
mod annotations;
mod clocks;
mod counters;
mod decode;
mod descriptors;
mod event;
mod legacy;
mod metadata;
mod pass;
mod sequence;
mod size;
mod source;
mod staging;
mod tracks;

mod untyped;

pub use source::{Keep, PerfettoSource, is_outdated};
