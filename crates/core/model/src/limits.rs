//! The one budget of sources, the encoder and the decoder, checked before memory is allocated.

use crate::{Error, Result};

/// Bytes in one event of a JSON trace.
pub const EVENT_BYTES: usize = 32 << 20;
/// Keys, values and brackets in one event of a JSON trace.
pub const EVENT_TOKENS: usize = 1 << 20;
/// Bytes in one top-level value of a JSON trace, or one packet of a Perfetto trace.
pub const VALUE_BYTES: usize = 128 << 20;
/// Levels of nested lists and maps in one event.
pub const NESTING: usize = 120;
/// Bytes in one event once every name and value that it shares is written out.
pub const EXPANDED_EVENT_BYTES: usize = 128 << 20;
/// Bytes in the streams of one chunk of a capture, compressed or not.
pub const CHUNK_BYTES: usize = 512 << 20;
/// Events in one chunk. Its sites and its layouts have the same limit.
pub const CHUNK_EVENTS: usize = 4 << 20;
/// Values in the pool of one chunk.
pub const CHUNK_VALUES: usize = 16 << 20;
/// Slots of all the events of one chunk.
pub const CHUNK_SLOTS: usize = 32 << 20;

/// Events after which a source should end its batch. Tables cost tens of kilobytes per chunk, so
/// smaller batches compress worse; larger ones only cost memory.
pub const BATCH_EVENTS: usize = 400_000;
/// Bytes of tables and varying values after which a source should end its batch.
pub const BATCH_BYTES: usize = 24 << 20;

// A batch that is not yet full still fits a chunk after the largest event is added to it.
const _: () = {
    assert!(BATCH_EVENTS + EVENT_TOKENS <= CHUNK_EVENTS);
    assert!(BATCH_BYTES / size_of::<i64>() + EVENT_TOKENS <= CHUNK_SLOTS);
    assert!(BATCH_BYTES / size_of::<u32>() + EVENT_TOKENS <= CHUNK_VALUES);
    assert!(BATCH_BYTES + 2 * VALUE_BYTES <= CHUNK_BYTES);
};

/// Whether a batch of this size should be handed over, and another started.
#[inline]
pub fn fills_batch(events: usize, variable_bytes: usize) -> bool {
    events >= BATCH_EVENTS || variable_bytes >= BATCH_BYTES
}

/// How much a chunk holds. The encoder checks what it is given, and the decoder what a chunk claims.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ChunkCounts {
    /// Its events.
    pub events: usize,
    /// Its sites.
    pub sites: usize,
    /// Its layouts.
    pub layouts: usize,
    /// The values in its pool.
    pub values: usize,
    /// The slots of all its events.
    pub slots: usize,
}

impl ChunkCounts {
    /// Fails with [`ErrorKind::Limit`](crate::ErrorKind::Limit) if any count is too high.
    pub fn check(self) -> Result<()> {
        check("the number of events in a chunk", self.events, CHUNK_EVENTS)?;
        check("the number of sites in a chunk", self.sites, CHUNK_EVENTS)?;
        check(
            "the number of layouts in a chunk",
            self.layouts,
            CHUNK_EVENTS,
        )?;
        check(
            "the number of constant values in a chunk",
            self.values,
            CHUNK_VALUES,
        )?;
        check(
            "the number of varying values in a chunk",
            self.slots,
            CHUNK_SLOTS,
        )
    }
}

/// Fails with [`ErrorKind::Limit`](crate::ErrorKind::Limit) if `found` is above `limit`.
pub fn check(what: &'static str, found: usize, limit: usize) -> Result<()> {
    if found > limit {
        return Err(Error::limit(what, limit));
    }
    Ok(())
}
