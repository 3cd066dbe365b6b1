//! A trace's events in time order, in bounded memory.
//!
//! Batches whose times overlap form a group. A group of one, as recordings mostly are, is sorted where
//! it stands. For a larger one only the keys are sorted, and the events are then fetched a window at a time.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use tracereel_model::{Batch, BatchBuilder, Kind, Result, Rows, Source, Trace, limits};
use tracereel_timeline::{Sorted, Sorter};

/// Decoded batches are kept up to this size, since neighbouring windows draw on the same ones.
const CACHE_BYTES: usize = 96 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Key {
    start_ns: i64,
    /// Puts a parent before the children that start with it.
    rank: i64,
    batch: u32,
    row: u32,
    /// Roughly what the event adds to a batch that it is copied to.
    bytes: u64,
}

fn keys(batch: &Batch, number: usize) -> impl Iterator<Item = Key> {
    let is_timed = |site: tracereel_model::Site<'_>| site.layout().has_start && site.kind() != Kind::METADATA;
    let sites: Vec<_> = batch.sites().map(|site| (is_timed(site), site.kind())).collect();
    let shared_bytes = batch.tables.size_in_bytes() / batch.len().max(1);
    let Rows { starts, durations, .. } = &batch.rows;
    batch.rows.sites.iter().enumerate().map(move |(row, &site)| {
        let (start_ns, rank) = match sites[site as usize] {
            (false, _) => (i64::MIN, i64::MIN),
            // These are matched by their order, which must therefore stay the source's.
            (_, Kind::BEGIN | Kind::END) => (starts[row], i64::MIN),
            _ => (starts[row], -durations[row].max(0)),
        };
        let bytes = shared_bytes + size_of_val(batch.rows.slots_of(row));
        Key { start_ns, rank, batch: number as u32, row: row as u32, bytes: bytes as u64 }
    })
}

/// The events of a trace by start, the longest first, and then as in the source.
///
/// Metadata and events without a time come before those that were stored with them.
pub struct TimeOrder<'a> {
    trace: &'a dyn Trace,
    spill_folder: PathBuf,
    groups: std::vec::IntoIter<Vec<usize>>,
    sorted: Option<Sorted<Key>>,
    cache: VecDeque<(usize, Arc<Batch>)>,
    /// The facts and properties of the batches that the keys were taken from, until they are given out.
    carried: Batch,
}

impl<'a> TimeOrder<'a> {
    /// Starts the stream. If the sort does not fit in memory, it spills into `spill_folder`.
    pub fn new(trace: &'a dyn Trace, spill_folder: &Path) -> Self {
        let mut batches: Vec<_> = trace.outlines().into_iter().map(|outline| outline.span).zip(0..).collect();
        batches.sort_by_key(|&(span, number)| (!span.is_none(), span.start_ns, number));
        let (mut groups, mut end_ns) = (Vec::<Vec<usize>>::new(), i64::MIN);
        for (span, number) in batches {
            match groups.last_mut() {
                Some(group) if !span.is_none() && span.start_ns <= end_ns => group.push(number),
                _ => groups.push(vec![number]),
            }
            end_ns = end_ns.max(span.end_ns);
        }
        let (sorted, cache, carried) = Default::default();
        Self {
            trace,
            spill_folder: spill_folder.to_owned(),
            groups: groups.into_iter(),
            sorted,
            cache,
            carried,
        }
    }

    fn batch(&mut self, number: usize) -> Result<Arc<Batch>> {
        let cached = self.cache.iter().position(|(known, _)| *known == number);
        let batch = match cached.and_then(|position| self.cache.remove(position)) {
            Some((_, batch)) => batch,
            None => self.trace.batch(number)?,
        };
        while self.cache.iter().map(|(_, batch)| batch.size_in_bytes()).sum::<usize>() > CACHE_BYTES {
            self.cache.pop_front();
        }
        self.cache.push_back((number, Arc::clone(&batch)));
        Ok(batch)
    }

    fn sort_alone(&self, number: usize) -> Result<Batch> {
        let mut batch = Arc::unwrap_or_clone(self.trace.batch(number)?);
        batch.original = None;
        if !keys(&batch, number).is_sorted() {
            let mut keys: Vec<_> = keys(&batch, number).collect();
            keys.sort();
            batch.rows = rearranged(&batch.rows, keys.iter().map(|key| key.row));
        }
        Ok(batch)
    }

    fn sort_keys(&mut self, group: Vec<usize>) -> Result<()> {
        let mut sorter = Sorter::new(&self.spill_folder);
        for number in group {
            let batch = self.batch(number)?;
            self.carried.facts.absorb(&batch.facts);
            self.carried.properties.extend_from_slice(&batch.properties);
            keys(&batch, number).try_for_each(|key| sorter.push(key))?;
        }
        self.sorted = Some(sorter.finish()?);
        Ok(())
    }

    /// The keys of the next batch's worth of events.
    fn next_window(&mut self) -> Result<Vec<Key>> {
        let (mut window, mut bytes) = (Vec::new(), 0);
        for key in self.sorted.iter_mut().flatten() {
            let key = key?;
            window.push(key);
            bytes += key.bytes as usize;
            if limits::fills_batch(window.len(), bytes) {
                break;
            }
        }
        Ok(window)
    }

    fn fetch(&mut self, window: &[Key]) -> Result<Batch> {
        let mut by_batch: Vec<u32> = (0..window.len() as u32).collect();
        by_batch.sort_by_key(|&place| window[place as usize].batch);
        let mut builder = BatchBuilder::default();
        for places in by_batch.chunk_by(|&a, &b| window[a as usize].batch == window[b as usize].batch) {
            let batch = self.batch(window[places[0] as usize].batch as usize)?;
            builder.copy_rows(&batch, places.iter().map(|&place| window[place as usize].row as usize));
        }
        let mut rows = vec![0; window.len()];
        by_batch.iter().zip(0..).for_each(|(&place, row)| rows[place as usize] = row);
        let fetched = builder.take();
        let rows = rearranged(&fetched.rows, rows.into_iter());
        Ok(Batch { tables: fetched.tables, rows, ..std::mem::take(&mut self.carried) })
    }
}

impl Source for TimeOrder<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        loop {
            let window = self.next_window()?;
            if !window.is_empty() {
                return self.fetch(&window).map(Some);
            }
            self.sorted = None;
            self.cache.clear();
            match self.groups.next() {
                Some(group) if group.len() == 1 => return self.sort_alone(group[0]).map(Some),
                Some(group) => self.sort_keys(group)?,
                None => return Ok(None),
            }
        }
    }
}

fn rearranged(rows: &Rows, order: impl Iterator<Item = u32>) -> Rows {
    let mut into = Rows::default();
    for row in order.map(|row| row as usize) {
        into.slots.extend_from_slice(rows.slots_of(row));
        into.end_row(rows.sites[row], rows.starts[row], rows.durations[row]);
    }
    into
}
