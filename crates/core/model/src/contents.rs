//! The tables and rows of a batch, and the rules that hold between them.

use crate::limits::ChunkCounts;
use crate::{Error, Event, Result, Rows, Site, SiteRecord, Tables};

/// The memory of one event in [`Rows`], less its slots.
const BYTES_PER_ROW: usize = 2 * size_of::<u32>() + 2 * size_of::<i64>();

/// Events with what they share. A source fills these, and a [`Batch`](crate::Batch) lends them out.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// What the events share.
    pub tables: Tables,
    /// The events.
    pub rows: Rows,
}

impl Contents {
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

    /// The events whose site passes `test`, which is asked once for each site.
    pub fn events_where(&self, test: impl Fn(Site<'_>) -> bool) -> impl Iterator<Item = Event<'_>> {
        let passes: Vec<bool> = self.sites().map(test).collect();
        let searched = if passes.contains(&true) {
            self.len()
        } else {
            0
        };
        (0..searched)
            .filter(move |&row| passes[self.rows.sites[row] as usize])
            .map(|row| self.event(row))
    }

    /// The sites, in the order in which [`Rows::sites`] numbers them.
    pub fn sites(&self) -> impl ExactSizeIterator<Item = Site<'_>> {
        (0..self.tables.sites.len()).map(|index| self.tables.site(index))
    }

    /// How many events each site has.
    pub fn events_per_site(&self) -> Vec<u64> {
        let mut counts = vec![0; self.tables.sites.len()];
        for &site in &self.rows.sites {
            counts[site as usize] += 1;
        }
        counts
    }

    /// How much of a batch's budget the tables and slots take.
    pub fn filling_bytes(&self) -> usize {
        self.tables.filling_bytes() + size_of_val(&*self.rows.slots)
    }

    /// What they would count for as one chunk.
    pub fn counts(&self) -> ChunkCounts {
        ChunkCounts {
            events: self.len(),
            sites: self.tables.sites.len(),
            layouts: self.tables.layouts.len(),
            values: self.tables.pool.last_id().0 as usize,
            slots: self.rows.slots.len(),
        }
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        self.tables.size_in_bytes() + size_of_val(&*self.rows.slots) + BYTES_PER_ROW * self.len()
    }

    /// Fails unless every number in them refers to something, so that reading them cannot panic.
    pub(crate) fn check(&self) -> Result<()> {
        if !self.has_sound_tables() {
            return Err(Error::corrupt(
                "a site refers to something that its batch lacks",
            ));
        }
        if !self.has_sound_rows() {
            return Err(Error::corrupt("an event does not fit its site"));
        }
        Ok(())
    }

    fn has_sound_tables(&self) -> bool {
        let tables = &self.tables;
        let last_id = tables.pool.last_id();
        let mut fields = tables.layouts.iter().flat_map(|layout| layout.fields());
        let is_sound = |site: &SiteRecord| {
            let values = [
                site.name,
                site.category,
                site.track.process,
                site.track.thread,
            ];
            values.iter().all(|&id| id <= last_id)
                && (site.layout as usize) < tables.layouts.len()
                && tables.constants_of(site).end <= tables.constants.len()
                && site
                    .kernel
                    .is_none_or(|kernel| (kernel as usize) < tables.kernels.len())
        };
        fields.all(|field| field.key <= last_id)
            && tables.constants.iter().all(|&id| id <= last_id)
            && tables.sites.iter().all(is_sound)
    }

    fn has_sound_rows(&self) -> bool {
        let rows = &self.rows;
        if [
            rows.starts.len(),
            rows.durations.len(),
            rows.slot_ends.len(),
        ] != [rows.len(); 3]
        {
            return false;
        }
        let slot_counts: Vec<usize> = self
            .sites()
            .map(|site| site.layout().slot_count())
            .collect();
        let mut expected_end = 0;
        for (&site, &end) in rows.sites.iter().zip(&rows.slot_ends) {
            let Some(count) = slot_counts.get(site as usize) else {
                return false;
            };
            expected_end += count;
            if end as usize != expected_end {
                return false;
            }
        }
        expected_end == rows.slots.len()
    }
}
