//! Shapes: the fixed text around an event's values, and what it means to the model.

use tracereel_model::bytes::put_counted;
use tracereel_model::{Holds, Interner};

use super::class::{Class, Found, fixed_texts};
use super::keys::Key;
use crate::spelling::part;

/// Room for the signature of a usual event.
const SIGNATURE_BYTES: usize = 256;
/// A shape's fields, spelling and trie nodes take about this many times the memory of its signature.
const MEMORY_PER_SIGNATURE_BYTE: usize = 6;

/// A field of a layout, whose key is not yet in any pool.
pub struct ShapeField {
    pub key: String,
    pub depth: u8,
    pub holds: Holds,
}

/// What a shape means to the model.
pub struct Shape {
    /// For each value, its [`part`].
    pub parts: Vec<u8>,
    pub fields: Vec<ShapeField>,
    /// Its entry among the layouts of a [`Spelling`](crate::spelling::Spelling).
    pub spelling: Vec<u8>,
}

impl Shape {
    fn new(text: &[u8], start: usize, found: &[Found], keys: &[Key]) -> Self {
        let parts = parts_of(keys, found);
        Self {
            fields: fields_of(keys, found, &parts),
            spelling: spelling_of(text, start, found, &parts),
            parts,
        }
    }
}

fn parts_of(keys: &[Key], found: &[Found]) -> Vec<u8> {
    let valued = keys.iter().filter(|key| key.policy.is_some());
    let mut parts: Vec<u8> = valued
        .zip(found)
        .map(|(key, found)| part_for(key, found.class))
        .collect();
    // Of two keys with one name the last counts, and the other is kept as a plain field.
    let mut taken = [false; part::DURATION as usize + 1];
    for part in parts.iter_mut().rev() {
        let is_taken = &mut taken[usize::from(*part)];
        if *is_taken {
            *part = part::FIELD;
        }
        *is_taken = true;
    }
    parts.push(part::END);
    parts
}

fn part_for(key: &Key, class: Class) -> u8 {
    match (class, key.depth, &*key.name) {
        (Class::Phase, ..) => part::PHASE,
        (Class::Start | Class::QuotedStart, ..) => part::START,
        (Class::Duration | Class::QuotedDuration, ..) => part::DURATION,
        (_, 0, "name") => part::NAME,
        (_, 0, "cat") => part::CATEGORY,
        (_, 0, "pid") => part::PROCESS,
        (_, 0, "tid") => part::THREAD,
        _ => part::FIELD,
    }
}

fn fields_of(keys: &[Key], found: &[Found], parts: &[u8]) -> Vec<ShapeField> {
    let mut fields = Vec::new();
    let mut values = parts.iter().zip(found);
    for key in keys {
        let value = if key.policy.is_some() {
            values.next()
        } else {
            None
        };
        let holds = match value {
            None => Holds::Map,
            Some((&part::FIELD, found)) => match found.class {
                Class::Slot(slot_type) => Holds::Slot(slot_type),
                _ => Holds::Constant,
            },
            Some(_) => continue,
        };
        fields.push(ShapeField {
            key: key.name.clone(),
            depth: key.depth,
            holds,
        });
    }
    fields
}

fn spelling_of(text: &[u8], mut at: usize, found: &[Found], parts: &[u8]) -> Vec<u8> {
    let mut spelling = Vec::new();
    for (Found { class, span }, &part) in found.iter().zip(parts) {
        // The quotes around a time count as fixed text.
        let quote = usize::from(matches!(class, Class::QuotedStart | Class::QuotedDuration));
        put_counted(&mut spelling, &text[at..span.start + quote]);
        spelling.push(part);
        at = span.end - quote;
    }
    spelling
}

/// The shapes that one thread has seen.
#[derive(Default)]
pub struct Shapes {
    pub shapes: Vec<Shape>,
    /// Each shape's fixed text and classes, which identify it.
    pub signatures: Interner,
}

impl Shapes {
    /// The number of the shape of the event whose separator starts at `start`.
    pub fn intern(&mut self, text: &[u8], start: usize, found: &[Found], keys: &[Key]) -> u32 {
        let mut signature = Vec::with_capacity(SIGNATURE_BYTES);
        for fixed in fixed_texts(text, start, found) {
            put_counted(&mut signature, fixed.bytes);
            signature.push(fixed.class.code());
        }
        let (shape, is_new) = self.signatures.intern(&signature);
        if is_new {
            self.shapes.push(Shape::new(text, start, found, keys));
        }
        shape
    }

    pub fn size_in_bytes(&self) -> usize {
        MEMORY_PER_SIGNATURE_BYTE * self.signatures.size_in_bytes()
    }
}
