//! What ties events together: a begin to its end, the ends of an arrow, and a launch to its kernels.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use tracereel_dialects::{kineto, merged};
use tracereel_model::{Id, Kind, Packer, Site, SlotType, Value};

/// How to find the key that the events of a site share with their partners.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    group: u64,
    id: i64,
    /// Set if each event has its own id.
    slot: Option<usize>,
}

/// Within what an id is unique.
#[derive(Hash)]
enum IdSpace<'a> {
    Thread { process: Id, thread: Id },
    Arrows { scope: IdScope<'a>, name: &'a str },
    Async(IdScope<'a>),
    BoundSpans,
    Launches,
}

#[derive(Hash)]
struct IdScope<'a> {
    category: &'a str,
    stated: Option<&'a str>,
    /// Set if the id is local to its process.
    process: Option<Id>,
}

pub(crate) fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

impl Link {
    /// The link of a begin, an end, an async event or an end of an arrow.
    pub(crate) fn of(site: Site<'_>) -> Option<Self> {
        let kind = site.kind();
        if matches!(kind, Kind::BEGIN | Kind::END) {
            let thread = IdSpace::Thread {
                process: site.process(),
                thread: site.thread(),
            };
            return Some(Self::new(&thread, Value::Int(0)));
        }
        if !kind.is_flow() && !kind.is_async() {
            return None;
        }
        let fields = site.fields();
        let scoped_id = |scope| fields.get("id2")?.members().get(scope);
        let local_id = scoped_id("local");
        let id = local_id.or(scoped_id("global")).or(fields.get("id"));
        // Without a proper id, nothing says that another process means the same span.
        let is_local = local_id.is_some() || (kind.is_async() && !id.is_some_and(is_proper_id));
        let scope = IdScope {
            category: site.category(),
            stated: fields.get("scope").and_then(|scope| scope.as_str()),
            process: is_local.then(|| site.process()),
        };
        let group = if kind.is_flow() {
            IdSpace::Arrows {
                scope,
                name: site.name(),
            }
        } else {
            IdSpace::Async(scope)
        };
        Some(Self::new(&group, id.unwrap_or(Value::Null)))
    }

    /// The link of a span that is itself an end of an arrow.
    pub(crate) fn of_bound_span(site: Site<'_>) -> Option<Self> {
        Some(Self::new(
            &IdSpace::BoundSpans,
            site.fields().get("bind_id")?,
        ))
    }

    /// The link of a host's call to the device activities that it caused.
    pub fn of_launch_call(site: Site<'_>) -> Option<Self> {
        if site.activity().is_runtime_call() {
            Self::correlation(site)
        } else {
            None
        }
    }

    /// The link of a device activity to the call that caused it.
    pub fn of_launched(site: Site<'_>) -> Option<Self> {
        if site.activity().is_on_device() {
            Self::correlation(site)
        } else {
            None
        }
    }

    fn correlation(site: Site<'_>) -> Option<Self> {
        Some(Self::new(&IdSpace::Launches, kineto::correlation(site)?))
    }

    fn new(group: &IdSpace<'_>, id: Value<'_>) -> Self {
        let group = hash(group);
        match id {
            Value::Varying(slot, _) => Self {
                group,
                id: 0,
                slot: Some(slot),
            },
            constant => Self {
                group,
                id: bits_of(constant),
                slot: None,
            },
        }
    }

    /// The id of the event with these slots.
    #[inline]
    pub fn id(&self, slots: &[i64]) -> i64 {
        self.slot.map_or(self.id, |slot| slots[slot])
    }

    /// The key of the event with these slots.
    #[inline]
    pub(crate) fn key(&self, slots: &[i64]) -> [u64; 2] {
        [self.group, self.id(slots) as u64]
    }
}

fn is_proper_id(id: Value<'_>) -> bool {
    let slot_type = match id {
        Value::Varying(_, slot_type) => Some(slot_type),
        _ => SlotType::of(id).map(|(slot_type, _)| slot_type),
    };
    match slot_type {
        Some(slot_type) => !matches!(slot_type, SlotType::Float | SlotType::Decimal),
        None => id.as_str().is_some(),
    }
}

/// An id that is a number has the bits that a slot would hold, however it is spelt. Any other is hashed.
fn bits_of(id: Value<'_>) -> i64 {
    if let Some((_, bits)) = SlotType::of(id) {
        return bits;
    }
    let Some(text) = id.as_str() else {
        let mut packer = Packer::default();
        packer.push(id);
        return hash(packer.as_bytes()) as i64;
    };
    if let Some(number) = merged::number_of_text_id(text) {
        number
    } else if text
        .bytes()
        .all(|byte| byte.is_ascii_hexdigit() || byte == b':')
    {
        // Hexadecimal without its `0x`, perhaps after the offset that a merge puts in front.
        hash(text.to_ascii_lowercase()) as i64
    } else {
        hash(text) as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_one_id_however_it_is_spelt() {
        for spelt in ["0xAB", "0xab", "0X00aB", "171", "0xA0+11"] {
            assert_eq!(bits_of(spelt.into()), bits_of(Value::Hex(0xab)), "{spelt}");
        }
        assert_eq!(
            bits_of("0xFFFFFFFFFFFFFFFF".into()),
            bits_of(Value::Hex(u64::MAX))
        );
        assert_eq!(bits_of("C0FFEE".into()), bits_of("c0ffee".into()));
        assert_ne!(bits_of("Request".into()), bits_of("request".into()));
    }
}
