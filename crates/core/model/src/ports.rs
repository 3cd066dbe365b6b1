//! What gives batches, and what takes them.

use std::sync::Arc;

use crate::{Batch, ChunkOutline, Notes, Result, Summary};

/// Anything that yields the batches of a trace. As `dyn Source`, it is an iterator of them.
pub trait Source: Send {
    /// The next batch, or `None` after the last.
    fn next_batch(&mut self) -> Result<Option<Batch>>;
}

impl<S: Source + ?Sized> Source for Box<S> {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        (**self).next_batch()
    }
}

impl Iterator for dyn Source + '_ {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        self.next_batch().transpose()
    }
}

/// A trace that has been read once already, so that its summary is known and it can be read again.
pub trait Trace: Send + Sync {
    /// Counts, ranges and facts over all of it.
    fn summary(&self) -> &Summary;

    /// What each batch holds.
    fn outlines(&self) -> Vec<ChunkOutline>;

    /// The batch at a position in [`outlines`](Self::outlines).
    fn batch(&self, index: usize) -> Result<Arc<Batch>>;
}

/// Anything that takes the batches of a trace.
pub trait Sink: Send {
    /// Takes the next batch.
    fn write_batch(&mut self, batch: &Batch) -> Result<()>;

    /// Completes the output, and tells what it could not carry. Nothing may be written after this.
    fn close(&mut self) -> Result<Notes>;
}
