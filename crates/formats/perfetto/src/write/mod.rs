//! Writes any batches as Perfetto track events.

mod blocks;
mod collect;
mod compile;
mod describe;
mod emit;
mod flows;
mod item;
mod program;
mod programs;
mod rows;
mod sink;
mod strings;

pub use sink::PerfettoSink;
