//! The tables of a batch, as sources fill them and codecs store them. [`Site`] is the way to read them.

use std::ops::Range;

use crate::{
    ActivityType, Decimal, DeviceId, KernelStats, Kind, Pool, Site, Value, ValueId, limits,
};

/// A thread or stream, named as its source names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Track {
    /// The process id: a number, a text or absent.
    pub process: ValueId,
    /// The thread id: a number, a text or absent.
    pub thread: ValueId,
}

/// How to read the 64 bits of a value that varies from event to event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SlotType {
    /// [`Value::Int`]
    Int,
    /// [`Value::Uint`], or [`Value::Int`] if it fits
    Uint,
    /// [`Value::Float`]
    Float,
    /// [`Value::Decimal`]
    Decimal,
    /// [`Value::Hex`]
    Hex,
    /// [`Value::Digits`]
    Digits,
}

impl SlotType {
    /// The value that `bits` stand for.
    #[inline]
    pub fn value(self, bits: i64) -> Value<'static> {
        match self {
            Self::Int => Value::Int(bits),
            Self::Uint => Value::from(bits as u64),
            Self::Float => Value::Float(f64::from_bits(bits as u64)),
            Self::Decimal => Value::Decimal(Decimal(bits)),
            Self::Hex => Value::Hex(bits as u64),
            Self::Digits => Value::Digits(bits),
        }
    }

    /// The type and bits of a value that fits a slot.
    #[inline]
    pub fn of(value: Value<'_>) -> Option<(Self, i64)> {
        Some(match value {
            Value::Int(value) => (Self::Int, value),
            Value::Uint(value) => (Self::Uint, value as i64),
            Value::Float(value) => (Self::Float, value.to_bits() as i64),
            Value::Decimal(value) => (Self::Decimal, value.0),
            Value::Hex(value) => (Self::Hex, value as i64),
            Value::Digits(value) => (Self::Digits, value),
            _ => return None,
        })
    }
}

/// Where a field's value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holds {
    /// The fields after it that are one level deeper are its members.
    Map,
    /// With the site.
    Constant,
    /// With the event.
    Slot(SlotType),
}

impl Holds {
    /// Every way. Captures store a position in this list, so it can only grow at its end.
    pub const ALL: [Self; 8] = [
        Self::Map,
        Self::Constant,
        Self::Slot(SlotType::Int),
        Self::Slot(SlotType::Uint),
        Self::Slot(SlotType::Float),
        Self::Slot(SlotType::Decimal),
        Self::Slot(SlotType::Hex),
        Self::Slot(SlotType::Digits),
    ];
}

/// One node in the tree of an event's attributes and arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// Its name.
    pub key: ValueId,
    /// 0 for an attribute such as `id`, or for the map `args`; 1 for an argument; and so on.
    pub depth: u8,
    /// Where its value is.
    pub holds: Holds,
}

/// What the events of a site have: which times, and which fields in which order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// Whether they have a start.
    pub has_start: bool,
    /// Whether they have a duration.
    pub has_duration: bool,
    fields: Vec<Field>,
    /// For each field, the position of its constant or slot; for a map, where its members end.
    pub(crate) positions: Vec<u32>,
    constants: usize,
    slots: usize,
}

impl Layout {
    /// A layout of `fields`, parents first. `None` if their depths do not form a tree.
    pub fn new(has_start: bool, has_duration: bool, fields: Vec<Field>) -> Option<Self> {
        let mut positions = Vec::with_capacity(fields.len());
        let mut open_maps: Vec<usize> = Vec::new();
        let mut constants = 0;
        let mut slots = 0;
        for (index, field) in fields.iter().enumerate() {
            let depth = usize::from(field.depth);
            if depth > open_maps.len().min(limits::NESTING) {
                return None;
            }
            for closed in open_maps.drain(depth..) {
                positions[closed] = index as u32;
            }
            match field.holds {
                Holds::Constant => {
                    positions.push(constants as u32);
                    constants += 1;
                }
                Holds::Slot(_) => {
                    positions.push(slots as u32);
                    slots += 1;
                }
                Holds::Map => {
                    // Its members run to the end, unless a later field closes it.
                    positions.push(fields.len() as u32);
                    open_maps.push(index);
                }
            }
        }
        Some(Self {
            has_start,
            has_duration,
            fields,
            positions,
            constants,
            slots,
        })
    }

    /// The fields, parents first.
    #[inline]
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// Where the field at `index` has its value among the site's constants or the event's slots.
    #[inline]
    pub fn position_of(&self, index: usize) -> usize {
        self.positions[index] as usize
    }

    /// How many fields hold a constant.
    #[inline]
    pub fn constant_count(&self) -> usize {
        self.constants
    }

    /// How many fields hold a slot.
    #[inline]
    pub fn slot_count(&self) -> usize {
        self.slots
    }

    /// The key and type of each slot, in order.
    pub fn slots(&self) -> impl Iterator<Item = (ValueId, SlotType)> {
        self.fields.iter().filter_map(|field| match field.holds {
            Holds::Slot(slot_type) => Some((field.key, slot_type)),
            _ => None,
        })
    }
}

/// All that the events of one site share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SiteRecord {
    /// What the events are.
    pub kind: Kind,
    /// What sort of work they stand for.
    pub activity: ActivityType,
    /// Their name.
    pub name: ValueId,
    /// Their category.
    pub category: ValueId,
    /// Their track.
    pub track: Track,
    /// A position in [`Tables::layouts`].
    pub layout: u32,
    /// Where the site's constants start in [`Tables::constants`].
    pub first_constant: u32,
    /// The device on which they ran.
    pub device: Option<DeviceId>,
    /// A position in [`Tables::kernels`].
    pub kernel: Option<u32>,
}

/// Everything in a batch that is not per event.
#[derive(Clone, Debug, Default)]
pub struct Tables {
    /// Names, keys and constant values.
    pub pool: Pool,
    /// The layouts that sites refer to.
    pub layouts: Vec<Layout>,
    /// The sites. Two may be equal.
    pub sites: Vec<SiteRecord>,
    /// The constants of every site, end to end.
    pub constants: Vec<ValueId>,
    /// The kernel stats that sites refer to.
    pub kernels: Vec<KernelStats>,
}

impl Tables {
    /// The site numbered `index`.
    #[inline]
    pub fn site(&self, index: usize) -> Site<'_> {
        Site {
            tables: self,
            record: &self.sites[index],
        }
    }

    /// The layout of a site.
    #[inline]
    pub fn layout_of(&self, site: &SiteRecord) -> &Layout {
        &self.layouts[site.layout as usize]
    }

    /// Where a site's constants are in [`constants`](Self::constants).
    #[inline]
    pub fn constants_of(&self, site: &SiteRecord) -> Range<usize> {
        let first = site.first_constant as usize;
        first..first + self.layout_of(site).constants
    }

    /// Adds a site, and tells its number. The record's own `first_constant` and `kernel` are replaced.
    pub fn push_site(
        &mut self,
        record: SiteRecord,
        constants: &[ValueId],
        kernel: Option<KernelStats>,
    ) -> u32 {
        let first_constant = self.constants.len() as u32;
        self.constants.extend_from_slice(constants);
        let kernel = kernel.map(|stats| self.push_kernel(stats));
        self.sites.push(SiteRecord {
            first_constant,
            kernel,
            ..record
        });
        self.sites.len() as u32 - 1
    }

    /// Adds kernel stats, and tells their position.
    pub fn push_kernel(&mut self, stats: KernelStats) -> u32 {
        self.kernels.push(stats);
        self.kernels.len() as u32 - 1
    }

    /// How much of a batch's budget they take.
    ///
    /// The longest value does not count, or events that share a huge one would get a batch each.
    pub fn filling_bytes(&self) -> usize {
        /// What readers and the encoder keep for a value, and for the site or field that it often brings.
        const BYTES_PER_VALUE: usize = 256;
        let values = self.pool.last_id().0 as usize;
        self.flat_bytes() + BYTES_PER_VALUE * values - self.pool.longest_value_bytes()
    }

    /// Roughly the memory in use.
    pub fn size_in_bytes(&self) -> usize {
        let field_bytes =
            |layout: &Layout| size_of_val(&*layout.fields) + size_of_val(&*layout.positions);
        let value_ends = size_of::<u32>() * self.pool.last_id().0 as usize;
        self.flat_bytes() + value_ends + self.layouts.iter().map(field_bytes).sum::<usize>()
    }

    /// The part of their size that takes no loop to find, since it is asked for after every event.
    fn flat_bytes(&self) -> usize {
        /// That of a layout of a dozen fields.
        const BYTES_PER_LAYOUT: usize = 256;
        self.pool.as_bytes().len()
            + size_of_val(&*self.sites)
            + size_of_val(&*self.constants)
            + size_of_val(&*self.kernels)
            + self.layouts.len() * BYTES_PER_LAYOUT
    }
}
