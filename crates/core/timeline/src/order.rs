//! A trace's events in time order, in bounded memory.
//!
//! Batches whose times overlap form a group. A group of one, as recordings mostly are, is sorted where
//! it stands. For a larger one only the keys are sorted, and the events are then fetched a batch's worth at a time.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use tracereel_builder::BatchBuilder;
use tracereel_model::{Batch, Facts, Property, Result, Rows, Site, Source, Trace, limits};

use crate::scan::Position;
use crate::sorter::{Sorted, Sorter};

/// Decoded batches are kept up to this size, since neighbouring stretches of time draw on the same ones.
const CACHE_BYTES: usize = 96 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct OrderKey {
    start_ns: i64,
    /// Puts a parent before the children that start with it.
    precedence: i64,
    position: Position,
    /// Roughly what the event adds to a batch that it is copied to.
    bytes: u64,
}

/// How the events of a site are ordered.
#[derive(Clone, Copy)]
enum SiteOrder {
    Untimed,
    /// Begins and ends are matched by their order, which must therefore stay the source's.
    Bracket,
    LongestFirst,
}

impl SiteOrder {
    fn of(site: Site<'_>) -> Self {
        if !site.is_timed() {
            Self::Untimed
        } else if site.kind().is_begin() || site.kind().is_end() {
            Self::Bracket
        } else {
            Self::LongestFirst
        }
    }
}

fn keys(batch: &Batch, number: usize) -> impl Iterator<Item = OrderKey> {
    let orderings: Vec<_> = batch.sites().map(SiteOrder::of).collect();
    let shared_bytes = batch.tables.size_in_bytes() / batch.len().max(1);
    let rows = &batch.rows;
    rows.sites.iter().enumerate().map(move |(row, &site)| {
        let mut key = OrderKey {
            start_ns: rows.starts[row],
            precedence: i64::MIN,
            position: Position::new(number, row),
            bytes: (shared_bytes + size_of_val(rows.slots_of(row))) as u64,
        };
        match orderings[site as usize] {
            SiteOrder::Untimed => key.start_ns = i64::MIN,
            SiteOrder::Bracket => {}
            SiteOrder::LongestFirst => key.precedence = -rows.durations[row].max(0),
        }
        key
    })
}

/// The batches of a trace, in groups that follow one another in time.
fn groups_of(trace: &dyn Trace) -> Vec<Vec<usize>> {
    let outlines = trace.outlines();
    let mut numbers: Vec<_> = (0..outlines.len()).collect();
    numbers.sort_by_key(|&number| {
        let span = outlines[number].span;
        (!span.is_none(), span.start_ns)
    });
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut end_ns = i64::MIN;
    for number in numbers {
        let span = outlines[number].span;
        match groups.last_mut() {
            Some(group) if !span.is_none() && span.start_ns <= end_ns => group.push(number),
            _ => groups.push(vec![number]),
        }
        end_ns = end_ns.max(span.end_ns);
    }
    groups
}

/// The events of a trace by start, the longest first, and then as in the source.
///
/// Metadata and events without a time come before those that were stored with them. The first
/// batch has all the facts of the trace.
pub struct TimeOrder<'a> {
    trace: &'a dyn Trace,
    spill_folder: PathBuf,
    groups: std::vec::IntoIter<Vec<usize>>,
    sorted: Option<Sorted<OrderKey>>,
    /// The most recently used last.
    cache: VecDeque<(usize, Arc<Batch>)>,
    /// What is still to be given out with the next batch.
    facts: Facts,
    properties: Vec<Property>,
}

impl<'a> TimeOrder<'a> {
    /// Starts the stream. If the sort does not fit in memory, it spills into `spill_folder`.
    pub fn new(trace: &'a dyn Trace, spill_folder: &Path) -> Self {
        Self {
            trace,
            spill_folder: spill_folder.to_owned(),
            groups: groups_of(trace).into_iter(),
            sorted: None,
            cache: VecDeque::new(),
            facts: trace.summary().facts.clone(),
            properties: Vec::new(),
        }
    }

    fn batch(&mut self, number: usize) -> Result<Arc<Batch>> {
        let cached = self.cache.iter().position(|(known, _)| *known == number);
        let batch = match cached.and_then(|position| self.cache.remove(position)) {
            Some((_, batch)) => batch,
            None => self.trace.batch(number)?,
        };
        while self.cached_bytes() > CACHE_BYTES {
            self.cache.pop_front();
        }
        self.cache.push_back((number, Arc::clone(&batch)));
        Ok(batch)
    }

    fn cached_bytes(&self) -> usize {
        self.cache
            .iter()
            .map(|(_, batch)| batch.weight_in_bytes())
            .sum()
    }

    fn sort_alone(&mut self, number: usize) -> Result<Batch> {
        let mut batch = Arc::unwrap_or_clone(self.trace.batch(number)?);
        self.properties.append(&mut batch.properties);
        if keys(&batch, number).is_sorted() {
            batch.original = None;
            return Ok(batch);
        }
        let mut keys: Vec<_> = keys(&batch, number).collect();
        keys.sort();
        rearranged(batch, keys.iter().map(|key| key.position.row()))
    }

    fn sort_keys(&mut self, group: Vec<usize>) -> Result<()> {
        let mut sorter = Sorter::new(&self.spill_folder);
        for number in group {
            let batch = self.batch(number)?;
            self.properties.extend_from_slice(&batch.properties);
            for key in keys(&batch, number) {
                sorter.push(key)?;
            }
        }
        self.sorted = Some(sorter.finish()?);
        Ok(())
    }

    /// The positions of the next batch's worth of events.
    fn next_positions(&mut self) -> Result<Vec<Position>> {
        let mut positions = Vec::new();
        let mut bytes = 0;
        for key in self.sorted.iter_mut().flatten() {
            let key = key?;
            positions.push(key.position);
            bytes += key.bytes as usize;
            if limits::fills_batch(positions.len(), bytes) {
                break;
            }
        }
        Ok(positions)
    }

    /// Copies the events batch by batch, so that each is decoded once, and then puts them in order.
    fn fetch(&mut self, positions: &[Position]) -> Result<Batch> {
        let batch_of = |place: u32| positions[place as usize].batch();
        let mut places: Vec<u32> = (0..positions.len() as u32).collect();
        places.sort_by_key(|&place| batch_of(place));
        let mut builder = BatchBuilder::default();
        for of_one_batch in places.chunk_by(|&a, &b| batch_of(a) == batch_of(b)) {
            let batch = self.batch(batch_of(of_one_batch[0]))?;
            builder.copy_rows(
                &batch,
                of_one_batch
                    .iter()
                    .map(|&place| positions[place as usize].row()),
            );
        }
        let mut rows = vec![0; positions.len()];
        for (row, place) in places.into_iter().enumerate() {
            rows[place as usize] = row;
        }
        rearranged(builder.take(), rows.into_iter())
    }

    fn next_events(&mut self) -> Result<Option<Batch>> {
        loop {
            let positions = self.next_positions()?;
            if !positions.is_empty() {
                return self.fetch(&positions).map(Some);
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

impl Source for TimeOrder<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let Some(mut batch) = self.next_events()? else {
            return Ok(None);
        };
        batch.facts = std::mem::take(&mut self.facts);
        batch.properties = std::mem::take(&mut self.properties);
        Ok(Some(batch))
    }
}

fn rearranged(batch: Batch, order: impl Iterator<Item = usize>) -> Result<Batch> {
    batch.edited(|contents| {
        let old = &contents.rows;
        let mut rows = Rows::default();
        rows.reserve(old.len(), old.slots.len());
        for row in order {
            rows.push_copy(old.sites[row], old, row);
        }
        contents.rows = rows;
    })
}
