//! Events made of the numbers of values.

use tracereel_model::{Field, Holds, Kind, Track, ValueId};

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
    pub(crate) field: Field,
    /// A slot's bits, or a constant's number.
    pub(crate) bits: i64,
}

impl PooledField {
    /// Maps nested deeper than this are kept whole, as constants.
    pub const DEEPEST_MAP: u8 = 7;

    /// A map, whose members are the fields that follow it one level deeper.
    pub fn map(key: ValueId, depth: u8) -> Self {
        Self {
            field: Field {
                key,
                depth,
                holds: Holds::Map,
            },
            bits: 0,
        }
    }

    /// A text or a list.
    pub fn constant(key: ValueId, depth: u8, value: ValueId) -> Self {
        Self {
            field: Field {
                key,
                depth,
                holds: Holds::Constant,
            },
            bits: value.0.into(),
        }
    }

    /// Its name.
    pub fn key(&self) -> ValueId {
        self.field.key
    }

    /// How many maps it is in.
    pub fn depth(&self) -> u8 {
        self.field.depth
    }

    pub(crate) fn constant_id(&self) -> Option<ValueId> {
        (self.field.holds == Holds::Constant).then_some(ValueId(self.bits as u32))
    }

    pub(crate) fn slot_bits(&self) -> Option<i64> {
        matches!(self.field.holds, Holds::Slot(_)).then_some(self.bits)
    }
}
