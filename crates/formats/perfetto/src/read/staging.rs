//! The batch under way, and the numbers that it gives to the strings of packets.
//!
//! Any number of events can share one interned string, so they hold its number and never a copy.

use std::sync::Arc;

use foldhash::HashMap;
use tracereel_builder::{BatchBuilder, PooledEvent, PooledField};
use tracereel_model::{Batch, Kind, Packer, Symbol, Track, Value, ValueId, keys, limits};

/// Where an event is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ThreadIds {
    pub process: i64,
    pub thread: i64,
}

/// Bytes as text.
pub fn text(bytes: &[u8]) -> Arc<str> {
    String::from_utf8_lossy(bytes).into()
}

/// An event whose values are in the pool.
pub struct Decoded {
    pub kind: Kind,
    pub name: ValueId,
    pub category: ValueId,
    pub place: ThreadIds,
    pub time: Option<i64>,
    pub duration: Option<i64>,
    /// The thread's own clock, in microseconds.
    pub thread_time: Option<i64>,
    pub thread_duration: Option<i64>,
    pub attributes: Vec<PooledField>,
    pub args: Vec<PooledField>,
}

impl Decoded {
    pub fn new(kind: Kind, place: ThreadIds, time: Option<i64>) -> Self {
        Self {
            kind,
            name: ValueId::ABSENT,
            category: ValueId::ABSENT,
            place,
            time,
            duration: None,
            thread_time: None,
            thread_duration: None,
            attributes: Vec::new(),
            args: Vec::new(),
        }
    }
}

/// Describes a value that is made of other strings, such as a list, without their text.
#[derive(Default)]
pub struct Recipe {
    pub packer: Packer,
    /// The length of the strings that it stands for.
    shared_bytes: usize,
}

#[derive(Default)]
pub struct Staging {
    pub builder: BatchBuilder,
    /// By address. Each string is held, so that its address cannot be used again.
    shared: HashMap<usize, (Arc<str>, ValueId)>,
    composed: HashMap<Packer, ValueId>,
    /// The bytes of shared strings that have been copied into values for the packet in hand.
    copied_in_packet: usize,
    /// How many values have been left out for their size.
    pub oversized: u64,
    /// Events come in long runs of one place.
    last_track: Option<(ThreadIds, Track)>,
    fields: Vec<PooledField>,
}

impl Staging {
    pub fn begin_packet(&mut self) {
        self.copied_in_packet = 0;
    }

    pub fn into_batch(mut self) -> Batch {
        self.builder.take()
    }

    pub fn push(&mut self, event: &Decoded) {
        self.fields.clear();
        // The split of a packet expects these to be the first slots.
        if let Some(thread_time) = event.thread_time {
            self.push_leading(keys::THREAD_TIME, thread_time);
            if let Some(thread_duration) = event.thread_duration {
                self.push_leading(keys::THREAD_DURATION, thread_duration);
            }
        }
        self.fields.extend_from_slice(&event.attributes);
        if !event.args.is_empty() {
            self.fields
                .push(PooledField::map(self.builder.pool(keys::ARGS.into()), 0));
            self.fields.extend_from_slice(&event.args);
        }
        let track = self.track_of(event.place);
        self.builder.push_pooled(&PooledEvent {
            kind: event.kind,
            name: event.name,
            category: event.category,
            track,
            start_ns: event.time,
            duration_ns: event.duration,
            fields: &self.fields,
        });
    }

    fn push_leading(&mut self, key: &str, value: i64) {
        let key = self.builder.pool(key.into());
        self.builder
            .pool_field(key, 0, value.into(), &mut self.fields);
    }

    fn track_of(&mut self, place: ThreadIds) -> Track {
        if let Some((last_place, track)) = self.last_track
            && last_place == place
        {
            return track;
        }
        let track = Track {
            process: self.builder.pool(place.process.into()),
            thread: self.builder.pool(place.thread.into()),
        };
        self.last_track = Some((place, track));
        track
    }

    /// Adds an event that says one thing about a process or thread.
    pub fn push_metadata(&mut self, name: &str, place: ThreadIds, key: &str, value: Value<'_>) {
        let mut event = Decoded::new(Kind::METADATA, place, None);
        event.name = self.builder.pool(name.into());
        self.add_argument(&mut event, key, value);
        self.push(&event);
    }

    pub fn add_attribute(&mut self, event: &mut Decoded, key: &str, value: Value<'_>) {
        let key = self.builder.pool(key.into());
        self.builder
            .pool_field(key, 0, value, &mut event.attributes);
    }

    pub fn add_argument(&mut self, event: &mut Decoded, key: &str, value: Value<'_>) {
        let key = self.builder.pool(key.into());
        self.builder.pool_field(key, 1, value, &mut event.args);
    }

    /// The number of a string that a packet spells out.
    pub fn pool_bytes(&mut self, bytes: &[u8]) -> ValueId {
        self.builder
            .pool(Value::Text(&String::from_utf8_lossy(bytes)))
    }

    /// The number of a string that many packets can refer to. Only the first use looks at its text.
    pub fn pool_shared(&mut self, text: &Arc<str>) -> ValueId {
        let entry = self.shared.entry(Arc::as_ptr(text).addr());
        let (_, id) =
            entry.or_insert_with(|| (Arc::clone(text), self.builder.pool(Value::Text(text))));
        *id
    }

    /// Puts a stand-in for a shared string in a recipe.
    pub fn refer_to(&mut self, text: &Arc<str>, recipe: &mut Recipe) {
        // No packet has symbols of its own, so none can be mistaken for this.
        let stand_in = Symbol {
            vocabulary: 0,
            value: self.pool_shared(text).0 as i32,
        };
        recipe.packer.push(Value::Symbol(stand_in));
        recipe.shared_bytes += text.len();
    }

    /// The number of the value that `recipe` describes, which `compose` packs the first time.
    ///
    /// `None` if the packet would then have copied more than an event can hold.
    pub fn pool_composed(
        &mut self,
        recipe: Recipe,
        compose: impl FnOnce(&mut Packer),
    ) -> Option<ValueId> {
        let copied = self.copied_in_packet.saturating_add(recipe.shared_bytes);
        if copied > limits::EVENT_BYTES {
            self.oversized += 1;
            return None;
        }
        self.copied_in_packet = copied;
        let id = self.composed.entry(recipe.packer).or_insert_with(|| {
            let mut packer = Packer::default();
            compose(&mut packer);
            self.builder.pool(packer.value())
        });
        Some(*id)
    }
}
