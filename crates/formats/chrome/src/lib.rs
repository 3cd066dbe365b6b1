//! Chrome trace JSON as a source and a sink.
//!
//! [`ChromeSource`] reads an object, a bare array or one event per line, and repairs what producers
//! get wrong. Its batches carry their spelling, from which [`restore`] gives the same bytes back.
//! [`ChromeSink`] writes any batches as strict JSON.

mod read;
mod restore;
mod spelling;
mod write;

pub use read::{ChromeSource, is_blank_json, looks_like_json};
pub use restore::restore;
pub use write::ChromeSink;

/// The format's name in a batch's facts and original.
pub const FORMAT: &str = "chrome";

/// The [revision](tracereel_model::Checkpoint::reading) of [`ChromeSource`]. It must rise with any change, here or in
/// `dialects`, to the events or facts that the same bytes give.
pub const READING: u16 = 0;
