//! Makes a batch of events, whether new or copied.

use tracereel_model::{
    Batch, Contents, Event, Facts, Field, Holds, Interner, Layout, Members, NewEvent, Property,
    Site, SiteRecord, SlotType, Tables, Track, Value, ValueId, keys, limits,
};

use crate::fields::{code_of, holds_of};
use crate::new_events::NewEventCache;
use crate::pooled::{PooledEvent, PooledField};
use crate::site_index::SiteIndex;
use crate::values::ValueIndex;

/// Gathers events into a [`Batch`], finding the sites that they share.
#[derive(Default)]
pub struct BatchBuilder {
    /// The facts of the batch under way.
    pub facts: Facts,
    contents: Contents,
    properties: Vec<Property>,
    property_bytes: usize,
    values: ValueIndex,
    /// Numbered as the layouts are.
    layouts: Interner,
    sites: SiteIndex,
    new_events: NewEventCache,
    layout_key: Vec<u8>,
    constants: Vec<ValueId>,
}

/// What another batch's values and layouts are numbered here, so that each is looked up once.
/// One that is empty remembers nothing.
#[derive(Default)]
struct Renumbering {
    values: Vec<Option<ValueId>>,
    layouts: Vec<Option<u32>>,
}

impl Renumbering {
    fn of(tables: &Tables) -> Self {
        Self {
            values: vec![None; tables.pool.last_id().0 as usize + 1],
            layouts: vec![None; tables.layouts.len()],
        }
    }
}

impl BatchBuilder {
    /// The events so far.
    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    /// Whether it has no events and nothing else to say.
    pub fn says_nothing(&self) -> bool {
        self.contents.is_empty() && self.properties.is_empty() && self.facts == Facts::default()
    }

    /// How much of a batch's budget is taken.
    pub fn filling_bytes(&self) -> usize {
        self.contents.filling_bytes() + self.property_bytes
    }

    /// Whether it is time to [`take`](Self::take) the batch.
    pub fn is_full(&self) -> bool {
        limits::fills_batch(self.contents.len(), self.filling_bytes())
    }

    /// Hands the batch over and starts another. The numbers of sites and values start afresh.
    ///
    /// # Panics
    /// If it was given a number that it had not given out.
    pub fn take(&mut self) -> Batch {
        let Self {
            contents,
            facts,
            properties,
            ..
        } = std::mem::take(self);
        let mut batch =
            Batch::new(contents).expect("the builder gave out every number in the batch");
        batch.facts = facts;
        batch.properties = properties;
        batch
    }

    /// Adds a top-level value.
    pub fn push_property(&mut self, property: Property) {
        self.property_bytes += property.size_in_bytes();
        self.properties.push(property);
    }

    /// Adds an event, and tells its site's number.
    pub fn push(&mut self, event: &NewEvent<'_>) -> u32 {
        let known = self
            .new_events
            .look_up(event, &mut self.contents.rows.slots);
        let site = known.unwrap_or_else(|| self.site_of_new(event));
        self.contents.rows.end_row(
            site,
            event.start_ns.unwrap_or(0),
            event.duration_ns.unwrap_or(0),
        );
        site
    }

    /// Adds an event whose values are in the pool, and tells its site's number.
    ///
    /// # Panics
    /// If the depths of its fields do not form a tree.
    pub fn push_pooled(&mut self, event: &PooledEvent<'_>) -> u32 {
        let site = self.site_of_pooled(event);
        let rows = &mut self.contents.rows;
        rows.slots
            .extend(event.fields.iter().filter_map(PooledField::slot_bits));
        rows.end_row(
            site,
            event.start_ns.unwrap_or(0),
            event.duration_ns.unwrap_or(0),
        );
        site
    }

    /// Adds another event of a site that this batch has: the fast way to write a repeated event.
    ///
    /// `slots` are the bits of its numbers, attributes first, less those under the keys that
    /// [describe a site](tracereel_dialects::describes_site). A time that the site lacks must be 0.
    ///
    /// # Panics
    /// If the site does not have that many slots.
    #[inline]
    pub fn push_row(&mut self, site: u32, start_ns: i64, duration_ns: i64, slots: &[i64]) {
        assert_eq!(
            slots.len(),
            self.contents
                .tables
                .site(site as usize)
                .layout()
                .slot_count()
        );
        self.contents.rows.slots.extend_from_slice(slots);
        self.contents.rows.end_row(site, start_ns, duration_ns);
    }

    /// Adds an event of another batch. For many, [`copy_rows`](Self::copy_rows) is faster.
    pub fn copy_event(&mut self, event: Event<'_>) {
        let site = self.copy_site(*event, &mut Renumbering::default());
        self.push_row(
            site,
            event.start_ns().unwrap_or(0),
            event.duration_ns().unwrap_or(0),
            event.slots(),
        );
    }

    /// Adds the events in `rows` of another batch.
    pub fn copy_rows(&mut self, from: &Contents, rows: impl IntoIterator<Item = usize>) {
        let tables = &from.tables;
        let mut sites = vec![None; tables.sites.len()];
        let mut renumbering = Renumbering::of(tables);
        for row in rows {
            let index = from.rows.sites[row] as usize;
            let site = *sites[index]
                .get_or_insert_with(|| self.copy_site(tables.site(index), &mut renumbering));
            self.contents.rows.push_copy(site, &from.rows, row);
        }
    }

    /// The number of a value, which is added to the pool if it is new. It holds until [`take`](Self::take).
    pub fn pool(&mut self, value: Value<'_>) -> ValueId {
        self.values
            .find_or_add(&mut self.contents.tables.pool, value)
    }

    /// Like [`pool`](Self::pool), for a value that may be absent.
    pub fn pool_if_present(&mut self, value: Option<Value<'_>>) -> ValueId {
        value.map_or(ValueId::ABSENT, |value| self.pool(value))
    }

    /// Appends to `fields` the field that holds `value`, and if that is a map those of its members.
    pub fn pool_field(
        &mut self,
        key: ValueId,
        depth: u8,
        value: Value<'_>,
        fields: &mut Vec<PooledField>,
    ) {
        let holds = holds_of(self.contents.tables.pool.text(key), depth, value);
        let bits = match holds {
            Holds::Map => 0,
            Holds::Constant => self.pool(value).0.into(),
            Holds::Slot(_) => SlotType::of(value).map_or(0, |(_, bits)| bits),
        };
        fields.push(PooledField {
            field: Field { key, depth, holds },
            bits,
        });
        if holds == Holds::Map {
            self.pool_members(value.members(), depth + 1, fields);
        }
    }

    fn pool_members(&mut self, members: Members<'_>, depth: u8, fields: &mut Vec<PooledField>) {
        for (key, value) in members {
            let key = self.pool(key.into());
            self.pool_field(key, depth, value, fields);
        }
    }

    fn pool_keys(&mut self, members: Members<'_>, depth: u8) {
        for (key, value) in members {
            self.pool(key.into());
            if holds_of(key, depth, value) == Holds::Map {
                self.pool_keys(value.members(), depth + 1);
            }
        }
    }

    /// Values are pooled in the order in which the codec meets them, which lets it number them for free:
    /// name, keys, category and track, constants.
    fn site_of_new(&mut self, event: &NewEvent<'_>) -> u32 {
        let name = self.pool_if_present(event.name.map(Value::Text));
        self.pool_keys(event.attributes.pairs(), 0);
        let args_key = (!event.args.is_empty()).then(|| self.pool(keys::ARGS.into()));
        self.pool_keys(event.args.pairs(), 1);
        let category = self.pool_if_present(event.category.map(Value::Text));
        let process = self.pool_if_present(event.process);
        let thread = self.pool_if_present(event.thread);
        let mut fields = Vec::new();
        self.pool_members(event.attributes.pairs(), 0, &mut fields);
        if let Some(key) = args_key {
            fields.push(PooledField::map(key, 0));
            self.pool_members(event.args.pairs(), 1, &mut fields);
        }
        let site = self.site_of_pooled(&PooledEvent {
            kind: event.kind,
            name,
            category,
            track: Track { process, thread },
            start_ns: event.start_ns,
            duration_ns: event.duration_ns,
            fields: &fields,
        });
        self.new_events.remember(site);
        site
    }

    fn site_of_pooled(&mut self, event: &PooledEvent<'_>) -> u32 {
        let fields = event.fields.iter().map(|pooled| pooled.field);
        let layout = self.layout_of(
            event.start_ns.is_some(),
            event.duration_ns.is_some(),
            fields,
        );
        let PooledEvent {
            kind,
            name,
            category,
            track,
            ..
        } = *event;
        let record = SiteRecord {
            kind,
            name,
            category,
            track,
            layout,
            ..SiteRecord::default()
        };
        self.constants.clear();
        self.constants
            .extend(event.fields.iter().filter_map(PooledField::constant_id));
        let (site, _) = self
            .sites
            .find_or_add(&mut self.contents.tables, record, &self.constants);
        site
    }

    fn layout_of(
        &mut self,
        has_start: bool,
        has_duration: bool,
        fields: impl Iterator<Item = Field> + Clone,
    ) -> u32 {
        let key = &mut self.layout_key;
        key.clear();
        key.extend([u8::from(has_start), u8::from(has_duration)]);
        for field in fields.clone() {
            key.extend([field.depth, code_of(field.holds)]);
            key.extend(field.key.0.to_le_bytes());
        }
        let (number, is_new) = self.layouts.intern(key);
        if is_new {
            let layout = Layout::new(has_start, has_duration, fields.collect());
            self.contents
                .tables
                .layouts
                .push(layout.expect("the fields come from a tree"));
        }
        number
    }

    /// Values are pooled in the same order as for a new event.
    fn copy_site(&mut self, site: Site<'_>, renumbering: &mut Renumbering) -> u32 {
        let old = site.record();
        let name = self.copy_value(site, old.name, renumbering);
        let layout = self.copy_layout(site, renumbering);
        let category = self.copy_value(site, old.category, renumbering);
        let process = self.copy_value(site, old.track.process, renumbering);
        let thread = self.copy_value(site, old.track.thread, renumbering);
        let record = SiteRecord {
            name,
            layout,
            category,
            track: Track { process, thread },
            ..*old
        };
        self.constants.clear();
        for &id in site.constants() {
            let constant = self.copy_value(site, id, renumbering);
            self.constants.push(constant);
        }
        self.sites
            .find_or_copy(&mut self.contents.tables, record, &self.constants, site)
    }

    fn copy_layout(&mut self, site: Site<'_>, renumbering: &mut Renumbering) -> u32 {
        let index = site.record().layout as usize;
        if let Some(&Some(known)) = renumbering.layouts.get(index) {
            return known;
        }
        let old = site.layout();
        let mut fields = old.fields().to_vec();
        for field in &mut fields {
            field.key = self.copy_value(site, field.key, renumbering);
        }
        let layout = self.layout_of(old.has_start, old.has_duration, fields.iter().copied());
        if let Some(known) = renumbering.layouts.get_mut(index) {
            *known = Some(layout);
        }
        layout
    }

    fn copy_value(
        &mut self,
        site: Site<'_>,
        id: ValueId,
        renumbering: &mut Renumbering,
    ) -> ValueId {
        match renumbering.values.get_mut(id.0 as usize) {
            Some(known) => *known.get_or_insert_with(|| self.pool_if_present(site.value(id))),
            None => self.pool_if_present(site.value(id)),
        }
    }
}

#[cfg(test)]
mod tests {
    use tracereel_model::KernelStats;

    use super::*;

    fn kernel(name: &str, device: u32, correlation: i64) -> NewEvent<'_> {
        NewEvent::span(name, 0, 1)
            .category("kernel")
            .on(0, 7)
            .arg("device", device)
            .arg("correlation", correlation)
    }

    fn batch_of(events: &[NewEvent<'_>]) -> Batch {
        let mut builder = BatchBuilder::default();
        for event in events {
            builder.push(event);
        }
        builder.take()
    }

    #[test]
    fn events_share_a_site_unless_a_name_or_a_constant_differs() {
        let batch = batch_of(&[
            kernel("a", 0, 1),
            kernel("a", 0, 2),
            kernel("b", 0, 3),
            kernel("a", 1, 4),
        ]);
        assert_eq!(batch.rows.sites, [0, 0, 1, 2]);
        assert_eq!(batch.rows.slots, [1, 2, 3, 4]);
    }

    #[test]
    fn a_copy_is_the_same_event_whichever_way_it_is_made() {
        let batch = batch_of(&[kernel("a", 0, 1), kernel("b", 1, 2)]);
        let mut builder = BatchBuilder::default();
        builder.copy_rows(&batch, [1]);
        builder.copy_event(batch.event(1));
        let copies = builder.take();
        assert_eq!(copies.rows.sites, [0, 0]);
        assert_eq!(
            format!("{:?}", copies.event(1)),
            format!("{:?}", batch.event(1))
        );
    }

    #[test]
    fn copies_of_sites_that_differ_only_in_their_kernel_stats_stay_apart() {
        let batch = batch_of(&[kernel("a", 0, 1)]);
        let mut launched = KernelStats::default();
        launched.group_size = Some([64, 1, 1]);
        let completed = batch
            .clone()
            .edited(|contents| contents.tables.kernels[0] = launched)
            .unwrap();
        let mut builder = BatchBuilder::default();
        builder.copy_rows(&batch, [0]);
        builder.copy_rows(&completed, [0]);
        assert_eq!(builder.take().event(1).kernel(), Some(&launched));
    }
}
