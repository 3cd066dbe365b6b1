//! Which values belong with a site, and which with each event.

use tracereel_dialects::describes_site;
use tracereel_model::{Holds, SlotType, Value};

use crate::pooled::PooledField;

/// Where the field called `key` keeps `value`.
pub fn holds_of(key: &str, depth: u8, value: Value<'_>) -> Holds {
    if matches!(value, Value::Map(_)) && depth <= PooledField::DEEPEST_MAP {
        return Holds::Map;
    }
    match SlotType::of(value) {
        Some((slot_type, _)) if !describes_site(key) => Holds::Slot(slot_type),
        _ => Holds::Constant,
    }
}

/// A byte that is equal only for equal values.
pub fn code_of(holds: Holds) -> u8 {
    const FIRST_SLOT_CODE: u8 = 2;
    match holds {
        Holds::Map => 0,
        Holds::Constant => 1,
        Holds::Slot(slot_type) => FIRST_SLOT_CODE + slot_type as u8,
    }
}
