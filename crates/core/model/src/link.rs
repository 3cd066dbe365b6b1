//! What ties events together: a begin to its end, and the two ends of an arrow.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;

use crate::{Kind, Site, Value};

/// How to find the key that the events of a site share with their partners.
///
/// Partners are found by key and time, never by their place in the source.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    group: u64,
    id: i64,
    slot: Option<usize>,
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

impl Link {
    /// The link of a begin, an end, an async event or an end of an arrow.
    pub fn of(site: Site<'_>) -> Option<Self> {
        let (kind, fields) = (site.kind(), site.fields());
        if matches!(kind, Kind::BEGIN | Kind::END) {
            return Some(Self::new(hash((0, site.process(), site.thread())), Value::Null));
        }
        let scoped = |scope| fields.get("id2")?.members().get(scope);
        let (id, process) = match scoped("local") {
            Some(id) => (id, Some(site.process())),
            None => (scoped("global").or(fields.get("id")).unwrap_or(Value::Null), None),
        };
        let group = (site.category(), fields.get("scope").and_then(|scope| scope.as_str()), process);
        match kind {
            _ if kind.is_flow() => Some(Self::new(hash((1, group, site.name())), id)),
            _ if kind.is_async() => Some(Self::new(hash((2, group)), id)),
            _ => None,
        }
    }

    /// The link of a span that is itself an end of an arrow, through `bind_id`, and which end it is.
    pub fn bound_to(site: Site<'_>) -> Option<(Self, Kind)> {
        let link = Self::new(hash(3), site.fields().get("bind_id")?);
        match ["flow_in", "flow_out"].map(|key| site.fields().get(key) == Some(Value::Bool(true))) {
            [false, false] => None,
            [false, true] => Some((link, Kind::FLOW_START)),
            [true, true] => Some((link, Kind::FLOW_STEP)),
            [true, false] => Some((link, Kind::FLOW_END)),
        }
    }

    /// The link between a launch call and the device activities that it caused.
    pub fn correlation(site: Site<'_>) -> Option<Self> {
        Some(Self::new(hash(4), site.args().get("correlation")?))
    }

    fn new(group: u64, id: Value<'_>) -> Self {
        match id {
            Value::Varying(slot, _) => Self { group, id: 0, slot: Some(slot) },
            _ => {
                Self { group, id: id.as_i64().unwrap_or_else(|| hash(format!("{id:?}")) as i64), slot: None }
            }
        }
    }

    /// The id of the event with these slots.
    #[inline]
    pub fn id(&self, slots: &[i64]) -> i64 {
        self.slot.map_or(self.id, |slot| slots[slot])
    }

    /// The key of the event with these slots.
    #[inline]
    pub fn key(&self, slots: &[i64]) -> [u64; 2] {
        [self.group, self.id(slots) as u64]
    }
}
