//! Replays a trace: as batches in time order, or into an unmodified Kokkos or OMPT tool.
//!
//! ```
//! use tracereel_model::{NewEvent, Source};
//! use tracereel_replay::TimeOrder;
//!
//! # let mut writer = tracereel_writer::Writer::new(Vec::new())?;
//! # writer.write(&NewEvent::span("second", 2_000, 10))?;
//! # writer.write(&NewEvent::span("first", 1_000, 10))?;
//! # let capture = tracereel_reader::Capture::from_bytes(writer.finish()?)?;
//! let mut stream = TimeOrder::new(&capture, &std::env::temp_dir());
//! let mut names = Vec::new();
//! while let Some(batch) = stream.next_batch()? {
//!     names.extend(batch.events().map(|event| event.name().to_owned()));
//! }
//! assert_eq!(names, ["first", "second"]);
//! # Ok::<(), tracereel_model::Error>(())
//! ```

mod calls;
mod foreign;
mod interface;
mod pace;
mod pipe;
mod plan;
mod script;
mod tool;

pub use interface::Interface;
pub use pace::Paced;
pub use tool::{Replayed, Tool};
pub use tracereel_timeline::TimeOrder;
