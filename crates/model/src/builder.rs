use foldhash::HashMap;

use crate::{
    ActivityType, Batch, Field, Holds, Interner, Layout, NewEvent, Packer, SiteRecord, SlotType, Track,
    Value, ValueId,
};

/// Gathers events into a [`Batch`], finding the sites that they share.
#[derive(Default)]
pub struct BatchBuilder {
    batch: Batch,
    values: Interner,
    layouts: HashMap<Layout, u32>,
    /// Keyed by an event's packed form, less what varies.
    event_sites: Interner,
    event_site_numbers: Vec<u32>,
    /// Keyed by a record and its constants, for sites copied from other batches.
    copied_sites: HashMap<(SiteRecord, Vec<ValueId>), u32>,
    key: Packer,
}

impl BatchBuilder {
    /// The batch so far.
    pub fn batch(&self) -> &Batch {
        &self.batch
    }

    /// The batch so far, for adding facts, properties and rows.
    pub fn batch_mut(&mut self) -> &mut Batch {
        &mut self.batch
    }

    /// Hands the batch over and starts another. Site numbers start afresh.
    pub fn take(&mut self) -> Batch {
        std::mem::take(self).batch
    }

    /// Adds an event, and tells its site's number.
    pub fn push(&mut self, event: &NewEvent<'_>) -> u32 {
        self.key.clear();
        let header = [event.start_ns.is_some(), event.duration_ns.is_some()].map(u8::from);
        self.key.0.extend([event.kind.0, header[0], header[1]]);
        for part in
            [event.name.map(Value::Text), event.category.map(Value::Text), event.process, event.thread]
        {
            self.key.0.push(part.is_some().into());
            self.key.push(part.unwrap_or(Value::Null));
        }
        for (depth, key, value) in fields_of(event) {
            let slot = slot_for(key, value);
            self.key.0.extend([depth, slot.map_or(u8::MAX, |(slot_type, _)| slot_type as u8)]);
            self.key.push(key.into());
            match slot {
                Some((_, bits)) => self.batch.rows.slots.push(bits),
                None => self.key.push(value),
            }
        }
        let (known, is_new) = self.event_sites.intern(&self.key.0);
        if is_new {
            let site = self.add_site(event);
            self.event_site_numbers.push(site);
        }
        let site = self.event_site_numbers[known as usize];
        self.batch.rows.end_row(site, event.start_ns.unwrap_or(0), event.duration_ns.unwrap_or(0));
        site
    }

    /// Adds another event of a site that this batch has: the fast way to write a repeated event.
    ///
    /// `slots` are the bits of its numbers, attributes first, less those under the keys that
    /// [describe a site](Field::describes_site). A time that the site lacks must be 0.
    ///
    /// # Panics
    /// If the site does not have that many slots.
    #[inline]
    pub fn push_row(&mut self, site: u32, start_ns: i64, duration_ns: i64, slots: &[i64]) {
        assert_eq!(slots.len(), self.batch.tables.site(site as usize).layout().slot_count());
        self.batch.rows.slots.extend_from_slice(slots);
        self.batch.rows.end_row(site, start_ns, duration_ns);
    }

    /// Adds the events in `rows` of another batch.
    pub fn copy_rows(&mut self, from: &Batch, rows: impl IntoIterator<Item = usize>) {
        let mut sites = vec![None; from.tables.sites.len()];
        let mut layouts = vec![None; from.tables.layouts.len()];
        let mut values = vec![None; from.tables.pool.last_id().0 as usize + 1];
        for row in rows {
            let index = from.rows.sites[row] as usize;
            let site =
                *sites[index].get_or_insert_with(|| self.copy_site(from, index, &mut layouts, &mut values));
            self.batch.rows.slots.extend_from_slice(from.rows.slots_of(row));
            self.batch.rows.end_row(site, from.rows.starts[row], from.rows.durations[row]);
        }
    }

    fn copy_site(
        &mut self,
        from: &Batch,
        index: usize,
        layouts: &mut [Option<u32>],
        values: &mut [Option<ValueId>],
    ) -> u32 {
        let (tables, site) = (&from.tables, from.tables.site(index));
        let mut copy = |this: &mut Self, id: ValueId| {
            *values[id.0 as usize].get_or_insert_with(|| this.intern(tables.pool.get(id)))
        };
        let old = site.record();
        let layout = *layouts[old.layout as usize].get_or_insert_with(|| {
            let old = site.layout();
            let fields =
                old.fields().iter().map(|field| Field { key: copy(self, field.key), ..*field }).collect();
            self.intern_layout(old.has_start, old.has_duration, fields)
        });
        let [category, process, thread, name] =
            [old.category, old.track.process, old.track.thread, old.name].map(|id| copy(self, id));
        let track = Track { process, thread };
        let record = SiteRecord { name, category, track, layout, first_constant: 0, kernel: None, ..*old };
        let constants = tables.constants[tables.constants_of(old)].iter().map(|&id| copy(self, id)).collect();
        let into = &mut self.batch.tables;
        *self.copied_sites.entry((record, constants)).or_insert_with_key(|(_, constants)| {
            let kernel = site.kernel().map(|_| into.kernels.len() as u32);
            into.kernels.extend(site.kernel());
            into.sites.push(SiteRecord { first_constant: into.constants.len() as u32, kernel, ..record });
            into.constants.extend_from_slice(constants);
            into.sites.len() as u32 - 1
        })
    }

    fn add_site(&mut self, event: &NewEvent<'_>) -> u32 {
        let mut fields: Vec<Field> = Vec::new();
        for (depth, key, value) in fields_of(event) {
            if depth > fields.last().map_or(0, |field| field.depth) {
                fields.push(Field { key: self.intern(Some("args".into())), depth: 0, holds: Holds::Map });
            }
            let holds = slot_for(key, value).map_or(Holds::Constant, |(slot_type, _)| Holds::Slot(slot_type));
            fields.push(Field { key: self.intern(Some(key.into())), depth, holds });
        }
        let record = SiteRecord {
            kind: event.kind,
            activity: event.category.map_or(ActivityType::OTHER, ActivityType::from_category),
            layout: self.intern_layout(event.start_ns.is_some(), event.duration_ns.is_some(), fields),
            category: self.intern(event.category.map(Value::Text)),
            track: Track { process: self.intern(event.process), thread: self.intern(event.thread) },
            name: self.intern(event.name.map(Value::Text)),
            ..SiteRecord::default()
        };
        let constants = fields_of(event).filter(|&(_, key, value)| slot_for(key, value).is_none());
        let constants: Vec<_> = constants.map(|(_, _, value)| self.intern(Some(value))).collect();
        self.batch.tables.push_site(record, &constants)
    }

    fn intern(&mut self, value: Option<Value<'_>>) -> ValueId {
        let Some(value) = value else { return ValueId::ABSENT };
        self.key.clear();
        self.key.push(value);
        let (index, is_new) = self.values.intern(&self.key.0);
        if is_new {
            self.batch.tables.pool.push(value);
        }
        ValueId(index + 1)
    }

    fn intern_layout(&mut self, has_start: bool, has_duration: bool, fields: Vec<Field>) -> u32 {
        let layout = Layout::new(has_start, has_duration, fields).expect("the fields come from a tree");
        let layouts = &mut self.batch.tables.layouts;
        *self.layouts.entry(layout).or_insert_with_key(|layout| {
            layouts.push(layout.clone());
            layouts.len() as u32 - 1
        })
    }
}

fn fields_of<'a>(event: &'a NewEvent<'_>) -> impl Iterator<Item = (u8, &'a str, Value<'a>)> {
    [(0, &event.attributes), (1, &event.args)].into_iter().flat_map(|(depth, pairs)| {
        let mut items = pairs.values();
        std::iter::from_fn(move || Some((depth, items.next()?.as_str()?, items.next()?)))
    })
}

fn slot_for(key: &str, value: Value<'_>) -> Option<(SlotType, i64)> {
    SlotType::of(value).filter(|_| !Field::describes_site(key))
}
