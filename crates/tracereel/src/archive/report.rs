//! What packing and unpacking tell.

use tracereel_model::Notes;

/// What packing or unpacking one file did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Archived {
    /// The size of the original; for a compressed file, of the bytes inside.
    pub original_bytes: u64,
    /// The size of the capture.
    pub capture_bytes: u64,
    /// The number of events.
    pub events: u64,
    /// What was noticed in the original.
    pub notes: Notes,
    /// Whether the capture was there already, from an earlier run.
    pub was_packed_earlier: bool,
}
