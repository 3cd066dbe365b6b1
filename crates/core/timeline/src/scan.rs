//! Passes over the batches of a trace.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;
use rayon::prelude::*;
use tracereel_builder::summarise;
use tracereel_model::{Batch, ChunkOutline, Result, Source, Summary, Trace};

/// Decoded batches are kept for later passes up to this size.
const CACHE_BYTES: usize = 128 << 20;
/// Each batch that is decoded at once takes tens of megabytes.
const MOST_BATCHES_AT_ONCE: usize = 4;

/// A trace that several readers can hold.
pub type SharedTrace = Arc<dyn Trace>;

/// Hands each batch to `take` while the next is being read.
pub fn pump(
    source: &mut dyn Source,
    mut take: impl FnMut(Batch) -> Result<()> + Send,
) -> Result<()> {
    let mut next = source.next_batch()?;
    while let Some(batch) = next {
        let (taken, following) = rayon::join(|| take(batch), || source.next_batch());
        taken?;
        next = following?;
    }
    Ok(())
}

/// Where an event is in its trace. Positions sort in source order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct Position(pub u64);

impl Position {
    /// That of a row of a batch.
    #[inline]
    pub fn new(batch: usize, row: usize) -> Self {
        Self((batch as u64) << u32::BITS | row as u64)
    }

    /// The position of its batch among the trace's.
    #[inline]
    pub fn batch(self) -> usize {
        (self.0 >> u32::BITS) as usize
    }

    /// Its row in that batch.
    #[inline]
    pub fn row(self) -> usize {
        self.0 as u32 as usize
    }
}

/// A trace whose batches are all in memory.
#[derive(Default)]
pub struct InMemory {
    batches: Vec<Arc<Batch>>,
    outlines: Vec<ChunkOutline>,
    summary: Summary,
}

impl InMemory {
    /// Adds the next batch.
    pub fn push(&mut self, batch: Batch) {
        self.outlines.push(summarise(&mut self.summary, &batch));
        self.batches.push(Arc::new(batch));
    }

    /// The batches in order.
    pub fn into_batches(self) -> Vec<Arc<Batch>> {
        self.batches
    }
}

impl Trace for InMemory {
    fn summary(&self) -> &Summary {
        &self.summary
    }

    fn outlines(&self) -> Vec<ChunkOutline> {
        self.outlines.clone()
    }

    fn batch(&self, index: usize) -> Result<Arc<Batch>> {
        Ok(Arc::clone(&self.batches[index]))
    }
}

/// A trace that two readers go through in turn. It keeps the first's batches for the second while memory allows.
pub struct ReadTwice {
    trace: SharedTrace,
    kept: Mutex<KeptBatches>,
}

#[derive(Default)]
struct KeptBatches {
    by_index: HashMap<usize, Arc<Batch>>,
    /// Of all that were ever decoded. It never falls, as nobody would come for what the second reader left.
    bytes: usize,
}

impl ReadTwice {
    /// Starts with nothing decoded.
    pub fn new(trace: SharedTrace) -> Self {
        Self {
            trace,
            kept: Mutex::default(),
        }
    }

    fn kept(&self) -> MutexGuard<'_, KeptBatches> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Trace for ReadTwice {
    fn summary(&self) -> &Summary {
        self.trace.summary()
    }

    fn outlines(&self) -> Vec<ChunkOutline> {
        self.trace.outlines()
    }

    fn batch(&self, index: usize) -> Result<Arc<Batch>> {
        if let Some(batch) = self.kept().by_index.remove(&index) {
            return Ok(batch);
        }
        let batch = self.trace.batch(index)?;
        let mut kept = self.kept();
        kept.bytes = kept.bytes.saturating_add(batch.weight_in_bytes());
        if kept.bytes <= CACHE_BYTES {
            kept.by_index.insert(index, Arc::clone(&batch));
        }
        Ok(batch)
    }
}

/// Makes several passes over a trace, and decodes each batch only once while memory allows.
pub struct Passes {
    trace: SharedTrace,
    outlines: Vec<ChunkOutline>,
    cache: HashMap<usize, Arc<Batch>>,
    cached_bytes: usize,
}

impl Passes {
    /// Starts with nothing decoded.
    pub fn new(trace: SharedTrace) -> Self {
        Self {
            outlines: trace.outlines(),
            trace,
            cache: HashMap::default(),
            cached_bytes: 0,
        }
    }

    /// The trace's summary.
    pub fn summary(&self) -> &Summary {
        self.trace.summary()
    }

    /// The positions of the batches whose outline `is_wanted`.
    pub fn batches_where(&self, is_wanted: impl Fn(&ChunkOutline) -> bool) -> Vec<usize> {
        (0..self.outlines.len())
            .filter(|&index| is_wanted(&self.outlines[index]))
            .collect()
    }

    /// Gives `visit` each batch whose outline `is_wanted`, in order, with its position.
    pub fn scan(
        &mut self,
        is_wanted: impl Fn(&ChunkOutline) -> bool,
        mut visit: impl FnMut(usize, &Batch, &Summary) -> Result<()>,
    ) -> Result<()> {
        let at_once = rayon::current_num_threads().min(MOST_BATCHES_AT_ONCE);
        for indices in self.batches_where(is_wanted).chunks(at_once) {
            let batches: Vec<_> = indices
                .par_iter()
                .map(|&index| self.read(index))
                .collect::<Result<_>>()?;
            for (&index, batch) in indices.iter().zip(batches) {
                visit(index, &batch, self.trace.summary())?;
                let with_it = self.cached_bytes + batch.weight_in_bytes();
                if with_it <= CACHE_BYTES && self.cache.insert(index, batch).is_none() {
                    self.cached_bytes = with_it;
                }
            }
        }
        Ok(())
    }

    fn read(&self, index: usize) -> Result<Arc<Batch>> {
        match self.cache.get(&index) {
            Some(batch) => Ok(Arc::clone(batch)),
            None => self.trace.batch(index),
        }
    }

    /// A batch, for the last time.
    pub fn take(&mut self, index: usize) -> Result<Arc<Batch>> {
        let batch = self.read(index);
        self.cache.remove(&index);
        batch
    }
}

#[cfg(test)]
mod tests {
    use tracereel_model::NewEvent;

    use super::*;
    use crate::testing::trace_of;

    #[test]
    fn a_batch_is_kept_from_its_first_reading_until_its_second() {
        let trace = ReadTwice::new(trace_of(&[NewEvent::span("a", 1, 2)]));
        let first = trace.batch(0).unwrap();
        assert_eq!(trace.kept().by_index.len(), 1);
        let second = trace.batch(0).unwrap();
        assert!(Arc::ptr_eq(&first, &second));
        assert!(trace.kept().by_index.is_empty());
    }
}
