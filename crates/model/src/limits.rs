//! Sizes past which input is refused, checked before memory is allocated for it.

/// Bytes in one event of a JSON trace.
pub const EVENT_BYTES: usize = 32 << 20;
/// Keys, values and brackets in one event of a JSON trace.
pub const EVENT_TOKENS: usize = 1 << 20;
/// Bytes in one top-level value of a JSON trace, or one packet of a Perfetto trace.
pub const VALUE_BYTES: usize = 128 << 20;
/// Levels of nested lists and maps in one event.
pub const NESTING: usize = 120;
/// Bytes that one chunk of a capture may decode to, tables and columns together.
pub const CHUNK_BYTES: usize = 512 << 20;
/// Events in one chunk of a capture.
pub const CHUNK_EVENTS: usize = 4 << 20;

/// Events after which a source should end its batch. Tables cost tens of kilobytes per chunk, so
/// smaller batches compress worse; larger ones only cost memory.
pub const BATCH_EVENTS: usize = 400_000;
/// Bytes of tables and varying values after which a source should end its batch.
pub const BATCH_BYTES: usize = 24 << 20;
