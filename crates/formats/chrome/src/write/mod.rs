//! Writes any batches as strict Chrome JSON.

mod event;
mod member;
mod sink;

pub use sink::ChromeSink;
