//! The capture format's encoding, shared by the writer and the reader. `schema/FORMAT.md` specifies it.
//!
//! Use `tracereel-writer` and `tracereel-reader` rather than this crate.

mod channel;
mod chunk;
mod compression;
mod fb;
pub mod frame;
mod index;
pub mod mend;
mod noise;
mod records;
mod sample;
mod sequence;
mod sites;
mod slots;
pub mod streams;
mod times;

#[rustfmt::skip]
// FlatBuffers accessors read verified buffers through raw offsets.
#[allow(unsafe_code, unsafe_op_in_unsafe_fn, warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
#[path = "generated/capture_generated.rs"]
mod generated;

pub use chunk::{decode_chunk, decode_streams, encode_chunk};
pub use index::{ChunkEntry, Index};
