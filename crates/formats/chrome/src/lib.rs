//! Chrome trace JSON as a source and a sink.
//!
//! [`ChromeSource`] reads an object, a bare array or one event per line, and repairs what producers
//! get wrong. Its batches carry their spelling, from which [`restore`] gives the same bytes back.
//! [`ChromeSink`] writes any batches as strict JSON.

mod format;
mod read;
mod restore;
mod spelling;
mod write;

pub use format::{FORMAT, READING};
pub use read::{ChromeSource, is_blank_json, looks_like_json};
pub use restore::restore;
pub use write::ChromeSink;
