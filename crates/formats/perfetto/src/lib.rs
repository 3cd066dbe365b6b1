//! Perfetto's protobuf traces as a source and a sink.
//!
//! [`PerfettoSource`] types track events and keeps every other packet, so that [`restore`] gives the
//! same bytes back. [`PerfettoSink`] writes any batches as track events.

mod detect;
mod packets;
#[doc(hidden)]
pub mod protos;
mod read;
mod split;
mod wire;
mod write;

pub use detect::looks_like_perfetto;
pub use packets::copy_packets;
pub use read::{Keep, PerfettoSource, is_outdated};
pub use split::restore;
pub use write::PerfettoSink;

/// The format's name in a batch's facts and original.
pub const FORMAT: &str = "perfetto";

/// The process label that gives a process its rank, before the number.
const RANK_LABEL: &str = "rank ";
