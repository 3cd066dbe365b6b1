//! Reads a Perfetto trace: track events become typed events, and every packet is kept.

mod annotations;
mod clocks;
mod counters;
mod decode;
mod event;
mod legacy;
mod metadata;
mod sequence;
mod size;
mod source;
mod staging;
mod tracks;
mod untyped;

pub use source::{Keep, PerfettoSource, Standing};
