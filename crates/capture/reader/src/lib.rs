//! Reads tracereel captures. No event is handed out before its chunk has passed its checksum.
//!
//! [`Capture`] maps a file and reads chunks in any order. [`StreamReader`] reads a pipe from front
//! to back. [`Salvage`] finds what is whole in a damaged file.
//!
//! ```
//! use tracereel_reader::{Capture, model::Span};
//! # use tracereel_writer::{NewEvent, Writer};
//! # let mut writer = Writer::new(Vec::new())?;
//! # writer.write(&NewEvent::span("solve", 1_000, 4_200))?;
//! # let bytes = writer.finish()?;
//!
//! let capture = Capture::from_bytes(bytes)?; // Or `Capture::open("run.reel")`.
//! let first_second = Span { start_ns: 0, end_ns: 1_000_000_000 };
//! for batch in capture.batches_within(first_second) {
//!     for event in batch?.events() {
//!         assert_eq!((event.name(), event.duration_ns()), ("solve", Some(4_200)));
//!     }
//! }
//! # Ok::<(), tracereel_reader::Error>(())
//! ```

mod bytes;
mod capture;
mod part;
mod salvage;
mod stream;
#[cfg(test)]
mod testing;

pub use capture::Capture;
pub use salvage::{Piece, Salvage};
pub use stream::StreamReader;
pub use tracereel_codec::ChunkEntry;
pub use tracereel_codec::frame::looks_like_capture;
pub use tracereel_model as model;
pub use tracereel_model::{Error, Result};
