use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::bytes::put_varint;
use crate::{
    ActivityType, Batch, Field, Holds, Interner, Kind, Layout, Members, NewEvent, Packer, SiteRecord,
    SlotType, Track, Value, ValueId,
};

/// The cache of packed events repeats every string that they share, so it is emptied at this size.
const CACHE_BYTES: usize = 16 << 20;

/// An event whose names and constants are in a builder's pool already, so that none is copied again.
#[derive(Clone, Copy, Debug, Default)]
pub struct PooledEvent<'a> {
    /// What it is.
    pub kind: Kind,
    /// Its name.
    pub name: ValueId,
    /// Its category.
    pub category: ValueId,
    /// Its track.
    pub track: Track,
    /// Its start in nanoseconds.
    pub start_ns: Option<i64>,
    /// Its duration in nanoseconds.
    pub duration_ns: Option<i64>,
    /// Its attributes and arguments, parents first.
    pub fields: &'a [PooledField],
}

/// A field of a [`PooledEvent`].
#[derive(Clone, Copy, Debug)]
pub struct PooledField {
    field: Field,
    /// A slot's bits, or a constant's number.
    bits: i64,
}

impl PooledField {
    /// Maps nested deeper than this are kept whole, as constants.
    pub const DEEPEST_MAP: u8 = 7;

    /// A map, whose members are the fields that follow it one level deeper.
    pub fn map(key: ValueId, depth: u8) -> Self {
        Self { field: Field { key, depth, holds: Holds::Map }, bits: 0 }
    }

    /// A text or a list.
    pub fn constant(key: ValueId, depth: u8, value: ValueId) -> Self {
        Self { field: Field { key, depth, holds: Holds::Constant }, bits: value.0.into() }
    }

    fn constant_id(&self) -> Option<ValueId> {
        (self.field.holds == Holds::Constant).then_some(ValueId(self.bits as u32))
    }

    fn slot_bits(&self) -> Option<i64> {
        matches!(self.field.holds, Holds::Slot(_)).then_some(self.bits)
    }
}

/// Sites by a key that identifies them.
#[derive(Default)]
struct KeyedSites {
    keys: Interner,
    /// The site of each key.
    sites: Vec<u32>,
}

/// Gathers events into a [`Batch`], finding the sites that they share.
#[derive(Default)]
pub struct BatchBuilder {
    batch: Batch,
    /// Each value of the pool, with its hash.
    values: HashTable<(u64, ValueId)>,
    hasher: RandomState,
    layouts: HashMap<Layout, u32>,
    /// Keyed by the numbers of a site's values.
    pooled_sites: KeyedSites,
    /// Keyed by an event's packed form, less what varies. It only caches what `pooled_sites` would find.
    packed_sites: KeyedSites,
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
        let (known, is_new) = self.packed_sites.keys.intern(&self.key.0);
        if is_new {
            let site = self.site_of(event);
            self.packed_sites.sites.push(site);
        }
        let site = self.packed_sites.sites[known as usize];
        if is_new && self.packed_sites.keys.size_in_bytes() > CACHE_BYTES {
            self.packed_sites = KeyedSites::default();
        }
        self.batch.rows.end_row(site, event.start_ns.unwrap_or(0), event.duration_ns.unwrap_or(0));
        site
    }

    /// Adds an event whose values are in the pool.
    ///
    /// # Panics
    /// If the depths of its fields do not form a tree.
    pub fn push_pooled(&mut self, event: &PooledEvent<'_>) {
        let site = self.site_of_pooled(event);
        self.batch.rows.slots.extend(event.fields.iter().filter_map(PooledField::slot_bits));
        self.batch.rows.end_row(site, event.start_ns.unwrap_or(0), event.duration_ns.unwrap_or(0));
    }

    /// The number of a value, which is added to the pool if it is new. It holds until [`take`](Self::take).
    pub fn pool(&mut self, value: Value<'_>) -> ValueId {
        self.key.clear();
        self.key.push(value);
        let pool = &mut self.batch.tables.pool;
        let hash = self.hasher.hash_one(&self.key.0);
        if let Some(&(_, id)) = self.values.find(hash, |&(_, id)| pool.packed(id) == self.key.0) {
            return id;
        }
        let id = pool.push_packed(&self.key);
        self.values.insert_unique(hash, (hash, id), |&(hash, _)| hash);
        id
    }

    /// Appends to `fields` the field that holds `value`, and if that is a map those of its members.
    pub fn pool_field(&mut self, key: ValueId, depth: u8, value: Value<'_>, fields: &mut Vec<PooledField>) {
        let holds = holds_of(self.batch.tables.pool.text(key), depth, value);
        let bits = match holds {
            Holds::Map => 0,
            Holds::Constant => self.pool(value).0.into(),
            Holds::Slot(_) => SlotType::of(value).map_or(0, |(_, bits)| bits),
        };
        fields.push(PooledField { field: Field { key, depth, holds }, bits });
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
            *values[id.0 as usize].get_or_insert_with(|| this.pool_if_present(tables.pool.get(id)))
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

    fn site_of(&mut self, event: &NewEvent<'_>) -> u32 {
        // In the order in which the codec meets them, which lets it number them for free.
        let name = self.pool_if_present(event.name.map(Value::Text));
        visit_fields(event, &mut |_, key, _, _| _ = self.pool(key.into()));
        let category = self.pool_if_present(event.category.map(Value::Text));
        let track = Track {
            process: self.pool_if_present(event.process),
            thread: self.pool_if_present(event.thread),
        };
        let mut fields = Vec::new();
        self.pool_members(event.attributes.pairs(), 0, &mut fields);
        if event.args != Packer::default() {
            fields.push(PooledField::map(self.pool(ARGS.into()), 0));
            self.pool_members(event.args.pairs(), 1, &mut fields);
        }
        let NewEvent { kind, start_ns, duration_ns, .. } = *event;
        self.site_of_pooled(&PooledEvent {
            kind,
            name,
            category,
            track,
            start_ns,
            duration_ns,
            fields: &fields,
        })
    }

    fn site_of_pooled(&mut self, event: &PooledEvent<'_>) -> u32 {
        let PooledEvent { kind, name, category, track, .. } = *event;
        let (has_start, has_duration) = (event.start_ns.is_some(), event.duration_ns.is_some());
        let key = &mut self.key.0;
        key.clear();
        key.extend([kind.0, has_start.into(), has_duration.into()]);
        for id in [name, category, track.process, track.thread] {
            put_varint(key, id.0.into());
        }
        for pooled in event.fields {
            key.extend([pooled.field.depth, holds_code(pooled.field.holds)]);
            put_varint(key, pooled.field.key.0.into());
            put_varint(key, pooled.constant_id().unwrap_or_default().0.into());
        }
        let (known, is_new) = self.pooled_sites.keys.intern(key);
        if is_new {
            let fields = event.fields.iter().map(|pooled| pooled.field).collect();
            let layout = self.intern_layout(has_start, has_duration, fields);
            let tables = &mut self.batch.tables;
            let activity = ActivityType::from_category(tables.pool.text(category));
            let record =
                SiteRecord { kind, activity, name, category, track, layout, ..SiteRecord::default() };
            let constants: Vec<_> = event.fields.iter().filter_map(PooledField::constant_id).collect();
            self.pooled_sites.sites.push(tables.push_site(record, &constants));
        }
        self.pooled_sites.sites[known as usize]
    }

    fn pool_if_present(&mut self, value: Option<Value<'_>>) -> ValueId {
        value.map_or(ValueId::ABSENT, |value| self.pool(value))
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

const ARGS: &str = "args";

fn holds_of(key: &str, depth: u8, value: Value<'_>) -> Holds {
    match (value, SlotType::of(value)) {
        (Value::Map(_), _) if depth <= PooledField::DEEPEST_MAP => Holds::Map,
        (_, Some((slot_type, _))) if !Field::describes_site(key) => Holds::Slot(slot_type),
        _ => Holds::Constant,
    }
}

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
        visit(0, ARGS, Holds::Map, Value::Null);
        visit_members(event.args.pairs(), 1, visit);
    }
}

fn visit_members<'a>(members: Members<'a>, depth: u8, visit: &mut impl FnMut(u8, &'a str, Holds, Value<'a>)) {
    for (key, value) in members {
        let holds = holds_of(key, depth, value);
        visit(depth, key, holds, value);
        if holds == Holds::Map {
            visit_members(value.members(), depth + 1, visit);
        }
    }
}
