//! The packed form in which a batch keeps its constant values.
//!
//! ```text
//! tag            0 null, 1 false, 2 true, 32..=255 the integer tag - 32
//! tag varint     3 int, 4 uint, 6 decimal, 9 hex, 10 digits
//! tag 8 bytes    5 float
//! tag text FF    7 number, 8 text          (FF never occurs in UTF-8)
//! tag u8 varint  11 symbol
//! tag ... 14     12 list of values, 13 map of text and value in turn
//! ```

use crate::bytes::{Cursor, put_varint, unzigzag, zigzag};
use crate::value::MembersOf;
use crate::{Decimal, Items, Members, Symbol, Value, limits};

const NULL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INT: u8 = 3;
const UINT: u8 = 4;
const FLOAT: u8 = 5;
const DECIMAL: u8 = 6;
const NUMBER: u8 = 7;
pub(crate) const TEXT: u8 = 8;
const HEX: u8 = 9;
const DIGITS: u8 = 10;
const SYMBOL: u8 = 11;
pub(crate) const LIST: u8 = 12;
pub(crate) const MAP: u8 = 13;
const CLOSE: u8 = 14;
const SMALL_INT: u8 = 32;
/// How many integers, from 0, fit in a tag.
const SMALL_INTS: i64 = 256 - SMALL_INT as i64;
const TEXT_END: u8 = 0xff;

fn take_text<'a>(cursor: &mut Cursor<'a>) -> Option<&'a [u8]> {
    let text = cursor.take(memchr::memchr(TEXT_END, cursor.0)?)?;
    cursor.byte()?;
    Some(text)
}

/// Whether to check that texts are UTF-8, which need be done only once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Texts {
    Checked,
    Trusted,
}

/// Steps over one value, and checks its structure.
pub(crate) fn skip(cursor: &mut Cursor<'_>, texts: Texts) -> Option<()> {
    let mut depth = 0usize;
    loop {
        match cursor.byte()? {
            NULL | FALSE | TRUE | SMALL_INT.. => {}
            INT | UINT | DECIMAL | HEX | DIGITS => {
                cursor.varint()?;
            }
            FLOAT => {
                cursor.take(size_of::<f64>())?;
            }
            SYMBOL => {
                cursor.byte()?;
                cursor.varint()?;
            }
            NUMBER | TEXT => {
                let text = take_text(cursor)?;
                if texts == Texts::Checked && str::from_utf8(text).is_err() {
                    return None;
                }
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

pub(crate) fn unpack<'a>(cursor: &mut Cursor<'a>) -> Option<Value<'a>> {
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
        SYMBOL => Value::Symbol(Symbol {
            vocabulary: cursor.byte()?,
            value: unzigzag(cursor.varint()?) as i32,
        }),
        tag @ (LIST | MAP) => {
            *cursor = Cursor(whole);
            skip(cursor, Texts::Trusted)?;
            container(tag, &whole[..whole.len() - cursor.0.len()])
        }
        tag => Value::Int(tag.checked_sub(SMALL_INT)?.into()),
    })
}

pub(crate) fn container(tag: u8, packed: &[u8]) -> Value<'_> {
    let items = Items(Cursor(&packed[1..packed.len() - 1]));
    if tag == LIST {
        Value::List(items)
    } else {
        Value::Map(Members(MembersOf::Packed(items)))
    }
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
        for item in items {
            packer.push(item.into());
        }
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
            Value::Int(value @ 0..SMALL_INTS) => self.0.push(value as u8 + SMALL_INT),
            Value::Int(value) => tagged(INT, zigzag(value)),
            Value::Uint(value) => tagged(UINT, value),
            Value::Decimal(value) => tagged(DECIMAL, zigzag(value.0)),
            Value::Hex(value) => tagged(HEX, value),
            Value::Digits(value) => tagged(DIGITS, zigzag(value)),
            Value::Float(value) => {
                self.0.push(FLOAT);
                self.0.extend(value.to_le_bytes());
            }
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

    /// Appends a member of a map.
    pub fn push_member(&mut self, key: &str, value: Value<'_>) {
        self.push_text(TEXT, key);
        self.push(value);
    }

    fn push_map(&mut self, members: Members<'_>) {
        self.open_map();
        for (key, value) in members {
            self.push_member(key, value);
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

    /// Whether nothing has been pushed.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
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
