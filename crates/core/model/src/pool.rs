//! Where a batch keeps each name, key and constant value once.

use std::sync::Arc;

use foldhash::HashMap;

use crate::bytes::Cursor;
use crate::packer::{LIST, MAP, TEXT, Texts, container, skip, unpack};
use crate::{Packer, Value, limits};

/// The number of a value in a [`Pool`]. Equal values can have different numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueId(pub u32);

impl ValueId {
    /// Stands for a value that the source did not give.
    pub const ABSENT: Self = Self(0);
}

/// The names, keys and constant values of a batch, numbered from 1.
#[derive(Clone, Debug, Default)]
pub struct Pool {
    packed: Packer,
    ends: Vec<u32>,
    /// Copies of the long texts. Any other text is checked for UTF-8 whenever it is read, which
    /// would cost every site that shares a long one its whole length.
    long_texts: HashMap<ValueId, Arc<str>>,
    longest_value_bytes: usize,
}

impl Pool {
    /// The length from which work on a text should be done once, and not for each site that has it.
    pub const LONG_TEXT_BYTES: usize = 4096;

    /// Checks and indexes what [`as_bytes`](Self::as_bytes) gave.
    pub fn from_bytes(bytes: Vec<u8>) -> Option<Self> {
        let length = u32::try_from(bytes.len()).ok()? as usize;
        let mut pool = Self {
            packed: Packer(bytes),
            ..Self::default()
        };
        let mut end = 0;
        while end < length && pool.ends.len() < limits::CHUNK_VALUES {
            let mut rest = Cursor(&pool.packed.0[end..]);
            skip(&mut rest, Texts::Checked)?;
            end = length - rest.0.len();
            pool.end_value_at(end);
        }
        (end == length).then_some(pool)
    }

    /// The size of the longest value in packed form.
    pub(crate) fn longest_value_bytes(&self) -> usize {
        self.longest_value_bytes
    }

    /// Every value in packed form, in order.
    pub fn as_bytes(&self) -> &[u8] {
        &self.packed.0
    }

    /// The highest number in use.
    pub fn last_id(&self) -> ValueId {
        ValueId(self.ends.len() as u32)
    }

    /// Adds a value.
    pub fn push(&mut self, value: Value<'_>) -> ValueId {
        self.packed.push(value);
        self.end_value_at(self.packed.0.len())
    }

    /// Adds the one whole value that `packer` holds.
    pub fn push_packed(&mut self, packer: &Packer) -> ValueId {
        self.packed.0.extend_from_slice(&packer.0);
        self.end_value_at(self.packed.0.len())
    }

    fn end_value_at(&mut self, end: usize) -> ValueId {
        self.ends.push(end as u32);
        let id = self.last_id();
        let length = self.packed(id).len();
        if let [TEXT, text @ .., _] = self.packed(id)
            && text.len() >= Self::LONG_TEXT_BYTES
            && let Ok(text) = str::from_utf8(text)
        {
            self.long_texts.insert(id, text.into());
        }
        self.longest_value_bytes = self.longest_value_bytes.max(length);
        id
    }

    /// The packed form of a value; empty if it is absent.
    #[inline]
    pub fn packed(&self, id: ValueId) -> &[u8] {
        let end_of = |id: u32| {
            id.checked_sub(1)
                .map_or(0, |index| self.ends[index as usize] as usize)
        };
        &self.packed.0[end_of(id.0.saturating_sub(1))..end_of(id.0)]
    }

    /// The value, unless it is absent.
    pub fn get(&self, id: ValueId) -> Option<Value<'_>> {
        match self.packed(id) {
            packed @ [tag @ (LIST | MAP), _, ..] => Some(container(*tag, packed)),
            [TEXT, text @ .., _] if text.len() >= Self::LONG_TEXT_BYTES => {
                self.long_texts.get(&id).map(|text| Value::Text(text))
            }
            [TEXT, text @ .., _] => str::from_utf8(text).ok().map(Value::Text),
            packed => unpack(&mut Cursor(packed)),
        }
    }

    /// The value if it is text, and otherwise the empty string.
    pub fn text(&self, id: ValueId) -> &str {
        self.get(id)
            .and_then(|value| value.as_str())
            .unwrap_or_default()
    }

    /// Whether the value is this text.
    #[inline]
    pub fn is_text(&self, id: ValueId, text: &str) -> bool {
        matches!(self.packed(id), [TEXT, bytes @ .., _] if bytes == text.as_bytes())
    }
}
