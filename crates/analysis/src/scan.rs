//! Several passes over the same chunks of a trace.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;
use tracereel_model::{Batch, ChunkOutline, Interner, Packer, Result, Site, Summary, Trace};

/// Decoded batches are kept for later passes up to this size.
const CACHE_BYTES: usize = 160 << 20;

pub type SharedTrace = Arc<dyn Trace + Send>;

pub struct Scanner {
    trace: SharedTrace,
    pub outlines: Vec<ChunkOutline>,
    cache: HashMap<usize, Arc<Batch>>,
    cached_bytes: usize,
}

impl Scanner {
    pub fn new(trace: SharedTrace) -> Self {
        Self { outlines: trace.outlines(), trace, cache: HashMap::default(), cached_bytes: 0 }
    }

    pub fn summary(&self) -> &Summary {
        self.trace.summary()
    }

    /// Gives `visit` each batch whose outline `is_wanted`, in order, with its position.
    pub fn scan(
        &mut self,
        is_wanted: impl Fn(&ChunkOutline) -> bool,
        mut visit: impl FnMut(usize, &Batch, &Summary) -> Result<()>,
    ) -> Result<()> {
        let wanted: Vec<_> =
            (0..self.outlines.len()).filter(|&index| is_wanted(&self.outlines[index])).collect();
        for indices in wanted.chunks(rayon::current_num_threads().min(4)) {
            let read =
                |index: &usize| self.cache.get(index).cloned().map_or_else(|| self.trace.batch(*index), Ok);
            for (&index, batch) in
                indices.iter().zip(indices.par_iter().map(read).collect::<Result<Vec<_>>>()?)
            {
                visit(index, &batch, self.trace.summary())?;
                if self.cached_bytes + batch.size_in_bytes() <= CACHE_BYTES
                    && !self.cache.contains_key(&index)
                {
                    self.cached_bytes += batch.size_in_bytes();
                    self.cache.insert(index, batch);
                }
            }
        }
        Ok(())
    }

    /// A batch, for the last time.
    pub fn take(&mut self, index: usize) -> Result<Arc<Batch>> {
        self.cache.remove(&index).map_or_else(|| self.trace.batch(index), Ok)
    }
}

/// Numbers the tracks of a trace across its batches.
#[derive(Default)]
pub struct TrackNumbers(Interner);

impl TrackNumbers {
    /// The number of each site's track.
    pub fn of_sites(&mut self, batch: &Batch) -> Vec<u32> {
        let mut known = HashMap::default();
        let mut key = Packer::default();
        let mut number = |site: Site<'_>| {
            key.clear();
            key.push(site.process().value());
            key.push(site.thread().value());
            self.0.intern(key.as_bytes()).0
        };
        batch.sites().map(|site| *known.entry(site.record().track).or_insert_with(|| number(site))).collect()
    }
}
