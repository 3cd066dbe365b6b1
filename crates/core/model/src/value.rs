//! Argument values, and the packed form in which a batch keeps the constant ones.
//!
//! ```text
//! tag            0 null, 1 false, 2 true, 32..=255 the integer tag - 32
//! tag varint     3 int, 4 uint, 6 decimal, 9 hex, 10 digits
//! tag 8 bytes    5 float
//! tag text FF    7 number, 8 text          (FF never occurs in UTF-8)
//! tag u8 varint  11 symbol
//! tag ... 14     12 list of values, 13 map of text and value in turn
//! ```

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;

use crate::bytes::{Cursor, put_varint, unzigzag, zigzag};
use crate::view::Fields;
use crate::{SlotType, Symbol, limits};

const NULL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INT: u8 = 3;
const UINT: u8 = 4;
const FLOAT: u8 = 5;
const DECIMAL: u8 = 6;
const NUMBER: u8 = 7;
const TEXT: u8 = 8;
const HEX: u8 = 9;
const DIGITS: u8 = 10;
const SYMBOL: u8 = 11;
const LIST: u8 = 12;
const MAP: u8 = 13;
const CLOSE: u8 = 14;
const SMALL_INT: u8 = 32;
const TEXT_END: u8 = 0xff;

/// The value of an argument, borrowed from its batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// Present, but without a value.
    Null,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A whole number above `i64::MAX`.
    Uint(u64),
    /// A binary floating-point number, perhaps not finite.
    Float(f64),
    /// A decimal fraction, exactly as its source wrote it.
    Decimal(Decimal),
    /// Any other number, as JSON text.
    Number(&'a str),
    /// Text.
    Text(&'a str),
    /// An address or id that is shown as hexadecimal text, such as `"0x7f3a"`.
    Hex(u64),
    /// A whole number that its source wrote as text, such as `"42"`.
    Digits(i64),
    /// A value of an enumeration.
    Symbol(Symbol),
    /// A list.
    List(Items<'a>),
    /// Named values in order. A name can repeat.
    Map(Members<'a>),
    /// Seen from a [`Site`](crate::Site) only: a number that differs from event to event, and its
    /// position in [`Event::slots`](crate::Event::slots).
    Varying(usize, SlotType),
}

impl<'a> Value<'a> {
    /// The text, if this is text.
    pub fn as_str(&self) -> Option<&'a str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Symbol(symbol) => symbol.name(),
            _ => None,
        }
    }

    /// The whole number, whether written bare or as text.
    pub fn as_i64(&self) -> Option<i64> {
        match *self {
            Self::Int(value) | Self::Digits(value) => Some(value),
            Self::Hex(value) => value.try_into().ok(),
            Self::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    /// The nearest float to any kind of number, whether written bare or as text.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Int(value) | Self::Digits(value) => Some(value as f64),
            Self::Uint(value) | Self::Hex(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            Self::Decimal(value) => Some(value.to_f64()),
            Self::Number(text) | Self::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    /// The items of a list; nothing for any other value.
    pub fn items(&self) -> Items<'a> {
        match self {
            Self::List(items) => *items,
            _ => Items::default(),
        }
    }

    /// The members of a map; nothing for any other value.
    pub fn members(&self) -> Members<'a> {
        match self {
            Self::Map(members) => *members,
            _ => Members(MembersOf::Packed(Items::default())),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident,)*) => {
        $(impl<'a> From<$source> for Value<'a> {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        })*
    };
}

value_from! { bool => Bool, i32 => Int, u32 => Int, i64 => Int, f64 => Float, &'a str => Text, }

impl From<u64> for Value<'_> {
    fn from(value: u64) -> Self {
        value.try_into().map_or(Self::Uint(value), Self::Int)
    }
}

/// `mantissa / 10^scale`, packed into 64 bits as `mantissa * 32 + scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal(pub i64);

impl Decimal {
    /// The decimal, if the mantissa fits 59 bits and the scale 5.
    #[inline]
    pub fn new(mantissa: i64, scale: u32) -> Option<Self> {
        (scale < 32).then_some(Self(mantissa.checked_mul(32)? | i64::from(scale)))
    }

    /// All the digits, without the point.
    #[inline]
    pub fn mantissa(self) -> i64 {
        self.0 >> 5
    }

    /// How many digits follow the point.
    #[inline]
    pub fn scale(self) -> u32 {
        (self.0 & 31) as u32
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        // One division of two exact floats rounds correctly; past that, only parsing does.
        if self.mantissa().unsigned_abs() < 1 << 53 && self.scale() <= 22 {
            return self.mantissa() as f64 / 10u128.pow(self.scale()) as f64;
        }
        format!("{}e-{}", self.mantissa(), self.scale()).parse().unwrap_or(f64::NAN)
    }
}

/// The items of a list.
#[derive(Clone, Copy, Default)]
pub struct Items<'a>(Cursor<'a>);

impl<'a> Iterator for Items<'a> {
    type Item = Value<'a>;

    fn next(&mut self) -> Option<Value<'a>> {
        unpack(&mut self.0)
    }
}

/// The members of a map, in order.
#[derive(Clone, Copy)]
pub struct Members<'a>(pub(crate) MembersOf<'a>);

#[derive(Clone, Copy)]
pub(crate) enum MembersOf<'a> {
    Packed(Items<'a>),
    Layout(Fields<'a>),
}

impl<'a> Members<'a> {
    /// The member called `key`. If there are several, the last.
    pub fn get(self, key: &str) -> Option<Value<'a>> {
        match self.0 {
            MembersOf::Layout(fields) => fields.get(key),
            MembersOf::Packed(_) => self.filter(|(name, _)| *name == key).last().map(|(_, value)| value),
        }
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = (&'a str, Value<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        match &mut self.0 {
            MembersOf::Packed(items) => Some((items.next()?.as_str()?, items.next()?)),
            MembersOf::Layout(fields) => fields.next(),
        }
    }
}

macro_rules! compare_and_show_as {
    ($sequence:ident, $shape:ident) => {
        impl PartialEq for $sequence<'_> {
            fn eq(&self, other: &Self) -> bool {
                Iterator::eq(*self, *other)
            }
        }

        impl fmt::Debug for $sequence<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.$shape().entries(*self).finish()
            }
        }
    };
}

compare_and_show_as!(Items, debug_list);
compare_and_show_as!(Members, debug_map);

fn take_text<'a>(cursor: &mut Cursor<'a>) -> Option<&'a [u8]> {
    let text = cursor.take(memchr::memchr(TEXT_END, cursor.0)?)?;
    cursor.byte().map(|_| text)
}

/// Steps over one value, checking its structure and, if asked, its text.
fn skip(cursor: &mut Cursor<'_>, check_text: bool) -> Option<()> {
    let mut depth = 0usize;
    loop {
        match cursor.byte()? {
            NULL | FALSE | TRUE | SMALL_INT.. => {}
            INT | UINT | DECIMAL | HEX | DIGITS => _ = cursor.varint()?,
            FLOAT => _ = cursor.take(8)?,
            SYMBOL => _ = (cursor.byte()?, cursor.varint()?),
            NUMBER | TEXT => {
                _ = take_text(cursor).filter(|text| !check_text || str::from_utf8(text).is_ok())?
            }
            LIST | MAP if depth < limits::NESTING => depth += 1,
            CLOSE => depth = depth.checked_sub(1)?,
            _ => return None,
        }
        if depth == 0 {
            return Some(());
        }
    }
}

fn unpack<'a>(cursor: &mut Cursor<'a>) -> Option<Value<'a>> {
    let whole = cursor.0;
    Some(match cursor.byte()? {
        NULL => Value::Null,
        FALSE => Value::Bool(false),
        TRUE => Value::Bool(true),
        INT => Value::Int(unzigzag(cursor.varint()?)),
        UINT => Value::Uint(cursor.varint()?),
        FLOAT => Value::Float(f64::from_le_bytes(cursor.array()?)),
        DECIMAL => Value::Decimal(Decimal(unzigzag(cursor.varint()?))),
        NUMBER => Value::Number(str::from_utf8(take_text(cursor)?).ok()?),
        TEXT => Value::Text(str::from_utf8(take_text(cursor)?).ok()?),
        HEX => Value::Hex(cursor.varint()?),
        DIGITS => Value::Digits(unzigzag(cursor.varint()?)),
        SYMBOL => {
            Value::Symbol(Symbol { vocabulary: cursor.byte()?, value: unzigzag(cursor.varint()?) as i32 })
        }
        tag @ (LIST | MAP) => {
            *cursor = Cursor(whole);
            skip(cursor, false)?;
            container(tag, &whole[..whole.len() - cursor.0.len()])
        }
        tag => Value::Int(tag.checked_sub(SMALL_INT)?.into()),
    })
}

fn container(tag: u8, packed: &[u8]) -> Value<'_> {
    let items = Items(Cursor(&packed[1..packed.len() - 1]));
    if tag == LIST { Value::List(items) } else { Value::Map(Members(MembersOf::Packed(items))) }
}

/// Builds a nested value.
///
/// ```
/// # use tracereel_model::Packer;
/// let grid = Packer::list([128, 1, 1]);
/// assert_eq!(grid.value().items().count(), 3);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Packer(pub(crate) Vec<u8>);

impl Packer {
    /// A list of `items`.
    pub fn list<'a>(items: impl IntoIterator<Item = impl Into<Value<'a>>>) -> Self {
        let mut packer = Self::default();
        packer.open_list();
        items.into_iter().for_each(|item| packer.push(item.into()));
        packer.close();
        packer
    }

    /// Starts a list, to be ended by [`close`](Self::close).
    pub fn open_list(&mut self) {
        self.0.push(LIST);
    }

    /// Starts a map. Push a text and a value for each member, then [`close`](Self::close).
    pub fn open_map(&mut self) {
        self.0.push(MAP);
    }

    /// Ends the innermost list or map.
    pub fn close(&mut self) {
        self.0.push(CLOSE);
    }

    /// Appends a value.
    #[inline]
    pub fn push(&mut self, value: Value<'_>) {
        let mut tagged = |tag, number| {
            self.0.push(tag);
            put_varint(&mut self.0, number);
        };
        match value {
            Value::Null | Value::Varying(..) => self.0.push(NULL),
            Value::Bool(value) => self.0.push(if value { TRUE } else { FALSE }),
            Value::Int(value @ 0..224) => self.0.push(value as u8 + SMALL_INT),
            Value::Int(value) => tagged(INT, zigzag(value)),
            Value::Uint(value) => tagged(UINT, value),
            Value::Decimal(value) => tagged(DECIMAL, zigzag(value.0)),
            Value::Hex(value) => tagged(HEX, value),
            Value::Digits(value) => tagged(DIGITS, zigzag(value)),
            Value::Float(value) => self.0.extend([FLOAT].into_iter().chain(value.to_le_bytes())),
            Value::Number(text) => self.push_text(NUMBER, text),
            Value::Text(text) => self.push_text(TEXT, text),
            Value::Symbol(symbol) => {
                self.0.extend([SYMBOL, symbol.vocabulary]);
                put_varint(&mut self.0, zigzag(symbol.value.into()));
            }
            Value::List(items) => {
                self.open_list();
                self.0.extend_from_slice(items.0.0);
                self.close();
            }
            Value::Map(members) => self.push_map(members),
        }
    }

    fn push_map(&mut self, members: Members<'_>) {
        self.open_map();
        for (key, value) in members {
            self.push_text(TEXT, key);
            self.push(value);
        }
        self.close();
    }

    fn push_text(&mut self, tag: u8, text: &str) {
        self.0.push(tag);
        self.0.extend_from_slice(text.as_bytes());
        self.0.push(TEXT_END);
    }

    /// Appends all that was pushed to `other`.
    pub fn extend(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    /// What was pushed, in packed form. Equal bytes stand for equal values.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Forgets what was pushed, and keeps the memory.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The first value pushed, or null if it is unfinished or nested past the limit.
    pub fn value(&self) -> Value<'_> {
        self.values().next().unwrap_or(Value::Null)
    }

    /// What was pushed, as keys and values in turn.
    pub fn pairs(&self) -> Members<'_> {
        Members(MembersOf::Packed(self.values()))
    }

    /// Every value pushed.
    pub fn values(&self) -> Items<'_> {
        Items(Cursor(&self.0))
    }
}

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
        let mut pool = Self { packed: Packer(bytes), ..Self::default() };
        let mut end = 0;
        while end < length && pool.ends.len() < limits::CHUNK_VALUES {
            let mut rest = Cursor(&pool.packed.0[end..]);
            skip(&mut rest, true)?;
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
        let end_of = |id: u32| id.checked_sub(1).map_or(0, |index| self.ends[index as usize] as usize);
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
        self.get(id).and_then(|value| value.as_str()).unwrap_or_default()
    }

    /// Whether the value is this text.
    #[inline]
    pub fn is_text(&self, id: ValueId, text: &str) -> bool {
        matches!(self.packed(id), [TEXT, bytes @ .., _] if bytes == text.as_bytes())
    }
}
