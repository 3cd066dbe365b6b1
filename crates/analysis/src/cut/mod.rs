//! Takes part of a trace, so that the part is a whole trace.

mod counters;
mod linked;
mod rules;
mod source;

pub use source::Cut;
