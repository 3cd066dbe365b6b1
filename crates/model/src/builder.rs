use foldhash::HashMap;

use crate::{
    ActivityType, Batch, Field, Holds, Interner, Layout, Members, NewEvent, Packer, SiteRecord, SlotType,
    Track, Value, ValueId,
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
        visit_fields(event, &mut |depth, key, holds, value| {
            self.key.0.extend([depth, holds_code(holds)]);
            self.key.push(key.into());
            match holds {
                Holds::Slot(_) => self.batch.rows.slots.extend(SlotType::of(value).map(|(_, bits)| bits)),
                Holds::Constant => self.key.push(value),
                Holds::Map => {}
            }
        });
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
        let name = copy(self, old.name);
        let layout = *layouts[old.layout as usize].get_or_insert_with(|| {
            let old = site.layout();
            let fields =
                old.fields().iter().map(|field| Field { key: copy(self, field.key), ..*field }).collect();
            self.intern_layout(old.has_start, old.has_duration, fields)
        });
        let [category, process, thread] =
            [old.category, old.track.process, old.track.thread].map(|id| copy(self, id));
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
        // In the order in which the codec meets them, which lets it number them for free.
        let name = self.intern(event.name.map(Value::Text));
        let (mut fields, mut constants) = (Vec::new(), Vec::new());
        visit_fields(event, &mut |depth, key, holds, value| {
            fields.push(Field { key: self.intern(Some(key.into())), depth, holds });
            constants.extend((holds == Holds::Constant).then_some(value));
        });
        let record = SiteRecord {
            kind: event.kind,
            activity: event.category.map_or(ActivityType::OTHER, ActivityType::from_category),
            layout: self.intern_layout(event.start_ns.is_some(), event.duration_ns.is_some(), fields),
            category: self.intern(event.category.map(Value::Text)),
            track: Track { process: self.intern(event.process), thread: self.intern(event.thread) },
            name,
            ..SiteRecord::default()
        };
        let constants: Vec<_> = constants.into_iter().map(|value| self.intern(Some(value))).collect();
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

/// Maps nested deeper than this are kept whole, as constants.
const DEEPEST_FIELD: u8 = 8;

fn holds_code(holds: Holds) -> u8 {
    match holds {
        Holds::Map => 0,
        Holds::Constant => 1,
        Holds::Slot(slot_type) => 2 + slot_type as u8,
    }
}

/// Gives `visit` the depth, key, sort and value of each field, parents first.
fn visit_fields<'a>(event: &'a NewEvent<'_>, visit: &mut impl FnMut(u8, &'a str, Holds, Value<'a>)) {
    visit_members(event.attributes.pairs(), 0, visit);
    if event.args != Packer::default() {
        visit(0, "args", Holds::Map, Value::Null);
        visit_members(event.args.pairs(), 1, visit);
    }
}

fn visit_members<'a>(members: Members<'a>, depth: u8, visit: &mut impl FnMut(u8, &'a str, Holds, Value<'a>)) {
    for (key, value) in members {
        match (value, SlotType::of(value)) {
            (Value::Map(inner), _) if depth < DEEPEST_FIELD => {
                visit(depth, key, Holds::Map, value);
                visit_members(inner, depth + 1, visit);
            }
            (_, Some((slot_type, _))) if !Field::describes_site(key) => {
                visit(depth, key, Holds::Slot(slot_type), value)
            }
            _ => visit(depth, key, Holds::Constant, value),
        }
    }
}
