//! Shapes: the fixed text around an event's values, and a trie that recognises it without tokenizing.

use std::ops::Range;

use tracereel_model::bytes::put_counted;
use tracereel_model::{Holds, Interner, SlotType};
use wide::u8x32;

use crate::spelling::part;

/// A trie node keeps at most this many children, so that keys which never repeat cost little.
const MOST_CHILDREN: usize = 24;

/// What a value may be read as, which follows from its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Phase,
    Start,
    Duration,
    Constant,
    /// A slot if it is a number, and otherwise a constant.
    Free,
    /// There is no value: the event ends here.
    End,
}

impl Policy {
    pub fn of(key: &str, depth: u8) -> Self {
        match (depth, key) {
            (0, "ph") => Self::Phase,
            (0, "ts") => Self::Start,
            (0, "dur") => Self::Duration,
            (0, "name" | "cat" | "pid" | "tid") => Self::Constant,
            _ if tracereel_dialects::describes_site(key) => Self::Constant,
            _ => Self::Free,
        }
    }
}

/// What a value was read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// One printable character in quotes.
    Phase,
    Text,
    /// Any other constant.
    Constant,
    Start,
    Duration,
    QuotedStart,
    QuotedDuration,
    Slot(SlotType),
    End,
}

impl Class {
    pub fn varies(self) -> bool {
        !matches!(self, Self::Phase | Self::Text | Self::Constant)
    }

    fn code(self) -> u8 {
        match self {
            Self::Phase => 0,
            Self::Text => 1,
            Self::Constant => 2,
            Self::Start => 3,
            Self::Duration => 4,
            Self::QuotedStart => 5,
            Self::QuotedDuration => 6,
            Self::End => 7,
            Self::Slot(slot_type) => 8 + slot_type as u8,
        }
    }
}

/// A value of the event in hand, or the empty span at its end.
#[derive(Clone)]
pub struct Found {
    pub class: Class,
    pub span: Range<usize>,
}

/// A key of the event in hand. Keys whose value is a map have no policy.
pub struct Key {
    pub name: String,
    pub depth: u8,
    pub policy: Option<Policy>,
}

/// What a shape means to the model.
pub struct Shape {
    /// For each value, its [`part`].
    pub parts: Vec<u8>,
    pub fields: Vec<(String, u8, Holds)>,
    pub spelling: Vec<u8>,
}

impl Shape {
    fn new(text: &[u8], start: usize, found: &[Found], keys: &[Key]) -> Self {
        let valued = keys.iter().filter(|key| key.policy.is_some());
        let mut parts: Vec<u8> = valued
            .zip(found)
            .map(|(key, found)| part_for(key, found.class))
            .collect();
        // Of two keys with one name the last counts, and the other is kept as a plain field.
        let mut taken = [false; part::DURATION as usize + 1];
        for part in parts.iter_mut().rev() {
            *part = if std::mem::replace(&mut taken[usize::from(*part)], true) {
                part::FIELD
            } else {
                *part
            };
        }
        parts.push(part::END);

        let mut values = parts.iter().zip(found);
        let fields = keys.iter().filter_map(|key| {
            let holds = match key.policy.and_then(|_| values.next()) {
                None => Holds::Map,
                Some((
                    &part::FIELD,
                    Found {
                        class: Class::Slot(slot_type),
                        ..
                    },
                )) => Holds::Slot(*slot_type),
                Some((&part::FIELD, _)) => Holds::Constant,
                Some(_) => return None,
            };
            Some((key.name.clone(), key.depth, holds))
        });
        let fields = fields.collect();

        let (mut spelling, mut at) = (Vec::new(), start);
        for (Found { class, span }, &part) in found.iter().zip(&parts) {
            let quote = usize::from(matches!(class, Class::QuotedStart | Class::QuotedDuration));
            put_counted(&mut spelling, &text[at..span.start + quote]);
            spelling.push(part);
            at = span.end - quote;
        }
        Self {
            parts,
            fields,
            spelling,
        }
    }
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

/// Fixed text, and the value that follows it.
#[derive(Clone, Copy)]
pub struct Node {
    pub text_start: u32,
    pub text_length: u32,
    pub policy: Policy,
    pub class: Class,
    /// The first child; at the end of an event, the shape. 0 means none, since the root is no child.
    pub child: u32,
    pub sibling: u32,
}

pub struct Shapes {
    pub shapes: Vec<Shape>,
    /// Each shape's fixed text and classes, which identify it.
    pub signatures: Interner,
    pub nodes: Vec<Node>,
    pub text: Vec<u8>,
}

impl Default for Shapes {
    fn default() -> Self {
        let root = Node {
            text_start: 0,
            text_length: 0,
            policy: Policy::End,
            class: Class::End,
            child: 0,
            sibling: 0,
        };
        Self {
            shapes: Vec::new(),
            signatures: Interner::default(),
            nodes: vec![root],
            text: Vec::new(),
        }
    }
}

fn fixed_texts<'a>(
    text: &'a [u8],
    mut at: usize,
    found: &'a [Found],
) -> impl Iterator<Item = (&'a [u8], Class)> {
    found.iter().map(move |found| {
        (
            &text[std::mem::replace(&mut at, found.span.end)..found.span.start],
            found.class,
        )
    })
}

impl Shapes {
    /// The number of the shape of the event whose separator starts at `start`.
    pub fn intern(&mut self, text: &[u8], start: usize, found: &[Found], keys: &[Key]) -> u32 {
        let mut signature = Vec::with_capacity(256);
        for (fixed, class) in fixed_texts(text, start, found) {
            put_counted(&mut signature, fixed);
            signature.push(class.code());
        }
        let (shape, is_new) = self.signatures.intern(&signature);
        if is_new {
            self.shapes.push(Shape::new(text, start, found, keys));
        }
        shape
    }

    /// Teaches the trie a shape.
    pub fn learn(&mut self, shape: u32, text: &[u8], start: usize, found: &[Found], keys: &[Key]) {
        let policies = keys
            .iter()
            .filter_map(|key| key.policy)
            .chain([Policy::End]);
        let mut parent = 0;
        for ((fixed, class), policy) in fixed_texts(text, start, found).zip(policies) {
            let first = self.nodes[parent].child;
            let children = || {
                std::iter::successors(Some(first), |&node| Some(self.nodes[node as usize].sibling))
                    .take_while(|&node| node != 0)
            };
            let is_same = |node: &Node| {
                node.class == class
                    && self.text[node.text_start as usize..][..node.text_length as usize] == *fixed
            };
            if let Some(known) = children().find(|&node| is_same(&self.nodes[node as usize])) {
                parent = known as usize;
                continue;
            }
            // The oldest children are tried first, and the newest makes way when there are too many.
            let last = children().take(MOST_CHILDREN - 1).last();
            let new = self.nodes.len() as u32;
            match last {
                Some(last) => self.nodes[last as usize].sibling = new,
                None => self.nodes[parent].child = new,
            }
            self.nodes.push(Node {
                text_start: self.text.len() as u32,
                text_length: fixed.len() as u32,
                policy,
                class,
                child: 0,
                sibling: 0,
            });
            self.text.extend_from_slice(fixed);
            parent = new as usize;
        }
        self.nodes[parent].child = shape;
    }

    pub fn size_in_bytes(&self) -> usize {
        6 * self.signatures.size_in_bytes()
    }
}

/// Text is compared in blocks of this size.
pub const BLOCK: usize = 32;

/// Whether two blocks start with the same `length` bytes.
#[inline(always)]
pub fn blocks_agree(expected: &[u8; BLOCK], found: &[u8; BLOCK], length: usize) -> bool {
    let same = u8x32::from_array(*expected)
        .simd_eq(u8x32::from_array(*found))
        .to_bitmask();
    (!u64::from(same)).trailing_zeros() as usize >= length
}

/// Whether the `length` bytes of `known` at `known_at` are in `text` at `at`.
#[inline(always)]
pub fn is_at(known: &[u8], known_at: usize, length: usize, text: &[u8], at: usize) -> bool {
    let block =
        |bytes: &'_ [u8], at: usize| <[u8; BLOCK]>::try_from(bytes.get(at..at + BLOCK)?).ok();
    match (block(known, known_at), block(text, at)) {
        (Some(expected), Some(found)) if length <= BLOCK => blocks_agree(&expected, &found, length),
        _ => text.get(at..at + length) == Some(&known[known_at..known_at + length]),
    }
}
