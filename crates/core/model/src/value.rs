//! The values of arguments.

use std::fmt;

use crate::bytes::Cursor;
use crate::packer::unpack;
use crate::view::Fields;
use crate::{Decimal, SlotType, Symbol};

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

value_from! {
    bool => Bool,
    i8 => Int,
    i16 => Int,
    i32 => Int,
    i64 => Int,
    u8 => Int,
    u16 => Int,
    u32 => Int,
    f32 => Float,
    f64 => Float,
    &'a str => Text,
}

impl<'a> From<&'a String> for Value<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(text)
    }
}

impl From<isize> for Value<'_> {
    fn from(value: isize) -> Self {
        Self::Int(value as i64)
    }
}

impl From<usize> for Value<'_> {
    fn from(value: usize) -> Self {
        Self::from(value as u64)
    }
}

impl From<u64> for Value<'_> {
    fn from(value: u64) -> Self {
        value.try_into().map_or(Self::Uint(value), Self::Int)
    }
}

/// The items of a list.
#[derive(Clone, Copy, Default)]
pub struct Items<'a>(pub(crate) Cursor<'a>);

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
            MembersOf::Packed(_) => self
                .filter(|(name, _)| *name == key)
                .last()
                .map(|(_, value)| value),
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
