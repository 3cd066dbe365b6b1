//! The unit in which a trace passes from a source to a sink.

use std::ops::Deref;

use crate::{Contents, Facts, Property, Result, Section};

/// A run of events in source order, with everything needed to read them.
///
/// It dereferences to its [`Contents`], which were checked when it was made and cannot change.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    contents: Contents,
    /// What this part of the source says about the whole trace.
    pub facts: Facts,
    /// The trace's other top-level values.
    pub properties: Vec<Property>,
    /// What it takes to give the source's bytes back.
    pub original: Option<Section>,
}

impl Batch {
    /// A batch of these events, with no facts, properties or original.
    ///
    /// # Errors
    /// Fails if a site or an event refers to something that the tables lack.
    pub fn new(contents: Contents) -> Result<Self> {
        contents.check()?;
        Ok(Self {
            contents,
            ..Self::default()
        })
    }

    /// The batch after `change`. It has no original, since that would not match its events.
    ///
    /// # Errors
    /// Fails as [`new`](Self::new) does.
    pub fn edited(mut self, change: impl FnOnce(&mut Contents)) -> Result<Self> {
        change(&mut self.contents);
        self.contents.check()?;
        self.original = None;
        Ok(self)
    }

    /// Whether it has no events and says nothing else.
    pub fn says_nothing(&self) -> bool {
        self.is_empty() && self.properties.is_empty() && self.facts == Facts::default()
    }

    /// What it counts for among batches that are kept. One of many small values counts as more than
    /// its size, since those leave the heap in pieces.
    pub fn weight_in_bytes(&self) -> usize {
        self.size_in_bytes().max(self.filling_bytes())
    }

    /// Roughly the memory in use.
    pub fn size_in_bytes(&self) -> usize {
        self.memory_bytes()
            + self
                .properties
                .iter()
                .map(Property::size_in_bytes)
                .sum::<usize>()
    }
}

impl Deref for Batch {
    type Target = Contents;

    #[inline]
    fn deref(&self) -> &Contents {
        &self.contents
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Layout, SiteRecord, ValueId};

    fn one_event() -> Batch {
        let mut contents = Contents::default();
        contents
            .tables
            .layouts
            .extend(Layout::new(true, false, Vec::new()));
        contents.tables.sites.push(SiteRecord::default());
        contents.rows.end_row(0, 5, 0);
        Batch::new(contents).unwrap()
    }

    #[test]
    fn an_edit_that_would_make_reading_panic_is_refused() {
        let faults: [fn(&mut Contents); 6] = [
            |contents| contents.rows.sites[0] = 1,
            |contents| contents.rows.slot_ends[0] = 1,
            |contents| contents.rows.starts.clear(),
            |contents| contents.tables.sites[0].name = ValueId(1),
            |contents| contents.tables.sites[0].layout = 1,
            |contents| contents.tables.sites[0].kernel = Some(0),
        ];
        for fault in faults {
            assert!(one_event().edited(fault).is_err());
        }
        let moved = one_event()
            .edited(|contents| contents.rows.starts[0] = 7)
            .unwrap();
        assert_eq!(moved.event(0).start_ns(), Some(7));
    }
}
