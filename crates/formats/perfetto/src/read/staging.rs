//! The events of one batch before begins and ends are paired, and the pool of what they refer to.
//!
//! Any number of events can share one interned string, so they hold its number and never a copy.

use std::sync::Arc;

use foldhash::HashMap;
use tracereel_model::{BatchBuilder, Kind, Packer, PooledField, Symbol, Value, ValueId, limits};

/// A process and a thread.
pub type Place = (i64, i64);

/// Bytes as text.
pub fn text(bytes: &[u8]) -> Arc<str> {
    String::from_utf8_lossy(bytes).into()
}

/// An event, before begins and ends are paired.
pub struct Decoded {
    pub kind: Kind,
    pub name: ValueId,
    pub category: ValueId,
    pub place: Place,
    pub time: Option<i64>,
    pub duration: Option<i64>,
    /// The thread's own clock, in microseconds.
    pub thread_time: Option<i64>,
    pub thread_duration: Option<i64>,
    /// The id of a flow that is still to be told as a start or a step.
    pub flow: Option<u64>,
    pub attributes: Vec<PooledField>,
    pub args: Vec<PooledField>,
}

impl Decoded {
    pub fn new(kind: Kind, place: Place, time: Option<i64>) -> Self {
        Self {
            kind,
            name: ValueId::ABSENT,
            category: ValueId::ABSENT,
            place,
            time,
            duration: None,
            thread_time: None,
            thread_duration: None,
            flow: None,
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
    pub events: Vec<Decoded>,
    /// Only its pool is in use until the events are paired.
    pub builder: BatchBuilder,
    /// By address. Each string is held, so that its address cannot be used again.
    shared: HashMap<usize, (Arc<str>, ValueId)>,
    composed: HashMap<Packer, ValueId>,
    /// The bytes of shared strings that have been copied into values for the packet in hand.
    copied_in_packet: usize,
    /// How many values have been left out for their size.
    pub oversized: u64,
    /// How many of the events are not ends, and how many fields all of them have.
    rows: usize,
    fields: usize,
    /// The size of the top-level values that came with them.
    pub property_bytes: usize,
}

impl Staging {
    pub fn begin_packet(&mut self) {
        self.copied_in_packet = 0;
    }

    pub fn is_full(&self) -> bool {
        let field_bytes = size_of::<i64>() * self.fields;
        limits::fills_batch(
            self.rows,
            self.builder.batch().filling_bytes() + field_bytes + self.property_bytes,
        )
    }

    pub fn push(&mut self, event: Decoded) {
        self.rows += usize::from(event.kind != Kind::END);
        self.fields += event.attributes.len() + event.args.len();
        self.events.push(event);
    }

    /// Adds an event that says one thing about a process or thread.
    pub fn push_metadata(&mut self, name: &str, place: Place, key: &str, value: Value<'_>) {
        let mut event = Decoded::new(Kind::METADATA, place, None);
        event.name = self.builder.pool(name.into());
        self.add_argument(&mut event, key, value);
        self.push(event);
    }

    pub fn add_attribute(&mut self, event: &mut Decoded, key: &str, value: Value<'_>) {
        let key = self.builder.pool(key.into());
        self.builder.pool_field(key, 0, value, &mut event.attributes);
    }

    pub fn add_argument(&mut self, event: &mut Decoded, key: &str, value: Value<'_>) {
        let key = self.builder.pool(key.into());
        self.builder.pool_field(key, 1, value, &mut event.args);
    }

    /// The number of a string that a packet spells out.
    pub fn pool_bytes(&mut self, bytes: &[u8]) -> ValueId {
        self.builder.pool(Value::Text(&String::from_utf8_lossy(bytes)))
    }

    /// The number of a string that many packets can refer to. Only the first use looks at its text.
    pub fn pool_shared(&mut self, text: &Arc<str>) -> ValueId {
        let entry = self.shared.entry(Arc::as_ptr(text).addr());
        let (_, id) = entry.or_insert_with(|| (Arc::clone(text), self.builder.pool(Value::Text(text))));
        *id
    }

    /// Puts a stand-in for a shared string in a recipe.
    pub fn refer_to(&mut self, text: &Arc<str>, recipe: &mut Recipe) {
        // No packet has symbols of its own, so none can be mistaken for this.
        let stand_in = Symbol { vocabulary: 0, value: self.pool_shared(text).0 as i32 };
        recipe.packer.push(Value::Symbol(stand_in));
        recipe.shared_bytes += text.len();
    }

    /// The number of the value that `recipe` describes, which `compose` packs the first time.
    ///
    /// `None` if the packet would then have copied more than an event can hold.
    pub fn pool_composed(&mut self, recipe: Recipe, compose: impl FnOnce(&mut Packer)) -> Option<ValueId> {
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
