//! The fields that hold the ids which link events, and which would collide between ranks.

use tracereel_dialects::kineto;
use tracereel_model::{Holds, Kind, Site, SlotType, keys};

/// Where a site has such an id.
#[derive(Clone, Copy)]
pub enum IdField {
    Slot(usize),
    Constant(usize),
}

pub fn id_fields(site: Site<'_>) -> Vec<IdField> {
    let layout = site.layout();
    let mut ids = Vec::new();
    let mut parent = "";
    for (index, field) in layout.fields().iter().enumerate() {
        let key = site
            .value(field.key)
            .and_then(|key| key.as_str())
            .unwrap_or_default();
        let is_id = match field.depth {
            // A counter's id is part of its name.
            0 => key == "bind_id" || (key == "id" && site.kind() != Kind::COUNTER),
            1 if parent == keys::ARGS => kineto::CORRELATION_KEYS.contains(&key),
            1 => parent == "id2" && key == "global",
            _ => false,
        };
        if field.depth == 0 {
            parent = key;
        }
        match field.holds {
            _ if !is_id => {}
            Holds::Map | Holds::Slot(SlotType::Float | SlotType::Decimal) => {}
            Holds::Slot(_) => ids.push(IdField::Slot(layout.position_of(index))),
            Holds::Constant => ids.push(IdField::Constant(layout.position_of(index))),
        }
    }
    ids
}
