//! Remembers the sites of [`NewEvent`]s, so that a repeated event costs one look-up.

use tracereel_model::{Holds, Interner, Members, NewEvent, Packer, SlotType, Value};

use crate::fields::{code_of, holds_of};

/// The keys repeat every string that their sites share, so they are forgotten at this size.
const MOST_BYTES: usize = 16 << 20;

/// It only caches what a [`SiteIndex`](crate::SiteIndex) would find.
#[derive(Default)]
pub struct NewEventCache {
    keys: Interner,
    /// The site of each key.
    sites: Vec<u32>,
    /// The event in hand, less what varies.
    key: Packer,
}

impl NewEventCache {
    /// Appends an event's slots to `slots`, and tells its site. If that is unknown, [`remember`](Self::remember)
    /// must follow.
    pub fn look_up(&mut self, event: &NewEvent<'_>, slots: &mut Vec<i64>) -> Option<u32> {
        self.key.clear();
        self.key.push(event.kind.0.into());
        self.key.push(event.start_ns.is_some().into());
        self.key.push(event.duration_ns.is_some().into());
        for part in [
            event.name.map(Value::Text),
            event.category.map(Value::Text),
            event.process,
            event.thread,
        ] {
            self.key.push(part.is_some().into());
            self.key.push(part.unwrap_or(Value::Null));
        }
        self.add_members(event.attributes.pairs(), 0, slots);
        // Parts the arguments from the members of a last attribute.
        self.key.push(Value::Null);
        self.add_members(event.args.pairs(), 1, slots);
        let (number, _) = self.keys.intern(self.key.as_bytes());
        self.sites.get(number as usize).copied()
    }

    /// Notes the site of the event that was last looked up.
    pub fn remember(&mut self, site: u32) {
        self.sites.push(site);
        if self.keys.size_in_bytes() > MOST_BYTES {
            *self = Self::default();
        }
    }

    fn add_members(&mut self, members: Members<'_>, depth: u8, slots: &mut Vec<i64>) {
        for (key, value) in members {
            let holds = holds_of(key, depth, value);
            self.key.push(depth.into());
            self.key.push_member(key, code_of(holds).into());
            match holds {
                Holds::Slot(_) => slots.extend(SlotType::of(value).map(|(_, bits)| bits)),
                Holds::Constant => self.key.push(value),
                Holds::Map => self.add_members(value.members(), depth + 1, slots),
            }
        }
    }
}
