use std::sync::Arc;

use crate::limits::{self, ChunkCounts};
use crate::{ChunkOutline, Event, Facts, Property, Result, Section, Site, Summary, Tables};

/// The per-event columns of a batch. All but `slots` have one entry for each event.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    /// Positions in [`Tables::sites`].
    pub sites: Vec<u32>,
    /// Starts in nanoseconds; 0 where the site has none.
    pub starts: Vec<i64>,
    /// Durations in nanoseconds; 0 where the site has none.
    pub durations: Vec<i64>,
    /// Where each event's slots end in `slots`.
    pub slot_ends: Vec<u32>,
    /// The values that vary, event after event.
    pub slots: Vec<i64>,
}

impl Rows {
    /// The number of events.
    #[inline]
    pub fn len(&self) -> usize {
        self.sites.len()
    }

    /// Whether there are no events.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.sites.is_empty()
    }

    /// Adds an event whose slots have just been appended to [`slots`](Self::slots).
    #[inline]
    pub fn end_row(&mut self, site: u32, start_ns: i64, duration_ns: i64) {
        self.sites.push(site);
        self.starts.push(start_ns);
        self.durations.push(duration_ns);
        self.slot_ends.push(self.slots.len() as u32);
    }

    /// Where the slots of event `row` start in [`slots`](Self::slots).
    #[inline]
    pub fn first_slot(&self, row: usize) -> usize {
        row.checked_sub(1).map_or(0, |before| self.slot_ends[before] as usize)
    }

    /// The slots of event `row`.
    #[inline]
    pub fn slots_of(&self, row: usize) -> &[i64] {
        &self.slots[self.first_slot(row)..self.slot_ends[row] as usize]
    }

    /// Makes room for more events and slots.
    pub fn reserve(&mut self, events: usize, slots: usize) {
        self.sites.reserve(events);
        self.starts.reserve(events);
        self.durations.reserve(events);
        self.slot_ends.reserve(events);
        self.slots.reserve(slots);
    }

    /// Removes every event, and keeps the memory.
    pub fn clear(&mut self) {
        self.sites.clear();
        self.starts.clear();
        self.durations.clear();
        self.slot_ends.clear();
        self.slots.clear();
    }
}

/// A run of events in source order, with everything needed to read them.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// What the events share.
    pub tables: Tables,
    /// The events.
    pub rows: Rows,
    /// What this part of the source says about the whole trace.
    pub facts: Facts,
    /// The trace's other top-level values.
    pub properties: Vec<Property>,
    /// What it takes to give the source's bytes back. Whoever changes the batch must drop it.
    pub original: Option<Section>,
}

impl Batch {
    /// The number of events.
    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no events.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The event in `row`.
    #[inline]
    pub fn event(&self, row: usize) -> Event<'_> {
        Event {
            site: self.tables.site(self.rows.sites[row] as usize),
            start: self.rows.starts[row],
            duration: self.rows.durations[row],
            slots: self.rows.slots_of(row),
        }
    }

    /// The events in source order, which is seldom time order.
    pub fn events(&self) -> impl ExactSizeIterator<Item = Event<'_>> {
        (0..self.len()).map(|row| self.event(row))
    }

    /// The sites, in the order in which [`Rows::sites`] numbers them.
    pub fn sites(&self) -> impl ExactSizeIterator<Item = Site<'_>> {
        (0..self.tables.sites.len()).map(|index| self.tables.site(index))
    }

    /// Whether a source should hand this batch over and start another.
    pub fn is_full(&self) -> bool {
        limits::fills_batch(self.len(), self.filling_bytes() + self.property_bytes())
    }

    /// How much of a batch's budget its tables and slots take.
    pub fn filling_bytes(&self) -> usize {
        self.tables.filling_bytes() + size_of_val(&*self.rows.slots)
    }

    /// What it would count for as one chunk.
    pub fn counts(&self) -> ChunkCounts {
        ChunkCounts {
            events: self.len(),
            sites: self.tables.sites.len(),
            layouts: self.tables.layouts.len(),
            values: self.tables.pool.last_id().0 as usize,
            slots: self.rows.slots.len(),
        }
    }

    /// Roughly the memory in use.
    pub fn size_in_bytes(&self) -> usize {
        self.tables.size_in_bytes() + size_of_val(&*self.rows.slots) + self.property_bytes() + 24 * self.len()
    }

    fn property_bytes(&self) -> usize {
        self.properties.iter().map(Property::size_in_bytes).sum()
    }
}

/// Anything that yields the batches of a trace.
pub trait Source: Send {
    /// The next batch, or `None` after the last.
    fn next_batch(&mut self) -> Result<Option<Batch>>;
}

impl<S: Source + ?Sized> Source for Box<S> {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        (**self).next_batch()
    }
}

/// A trace that has been read once already, so that its summary is known and it can be read again.
pub trait Trace: Sync {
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
    fn close(&mut self) -> Result<crate::Notes>;
}

/// Hands each batch to `take` while the next is being read.
pub fn pump(source: &mut dyn Source, mut take: impl FnMut(Batch) -> Result<()> + Send) -> Result<()> {
    let mut next = source.next_batch()?;
    while let Some(batch) = next {
        let (taken, following) = rayon::join(|| take(batch), || source.next_batch());
        next = taken.and(following)?;
    }
    Ok(())
}
