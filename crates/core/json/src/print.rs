//! Values as strict JSON.

use tracereel_model::{SlotType, Value};

use crate::number::{print_with, put_int, put_slot};
use crate::print_text;
use crate::scan::strict_bare_end;

/// Where white space goes in lists and maps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Nowhere: `[1,2]`.
    Compact,
    /// After commas and colons: `[1, 2]`.
    Spaced,
    /// One item to a line.
    Indented {
        /// Spaces before the closing bracket.
        margin: u8,
        /// Further spaces before each item.
        step: u8,
    },
}

impl Style {
    /// The style in which `json` seems to be written.
    pub fn of(json: &[u8]) -> Self {
        let indent = |newline: usize| {
            json[newline + 1..]
                .iter()
                .take(255)
                .take_while(|&&byte| byte == b' ')
                .count() as u8
        };
        match (
            memchr::memchr(b'\n', json).map(indent),
            memchr::memrchr(b'\n', json).map(indent),
        ) {
            (Some(first), Some(margin)) => Self::Indented {
                margin,
                step: first.saturating_sub(margin),
            },
            _ if json.windows(2).any(|pair| matches!(pair, b", " | b": ")) => Self::Spaced,
            _ => Self::Compact,
        }
    }
}

/// Prints a value. Numbers that are not finite are quoted, since JSON has none.
pub fn print(out: &mut Vec<u8>, value: Value<'_>, style: Style) {
    print_with_holes(out, value, style, &mut |out, _, _| {
        out.extend_from_slice(b"null")
    });
}

/// A value as JSON.
pub fn to_string(value: Value<'_>, style: Style) -> String {
    let mut out = Vec::new();
    print(&mut out, value, style);
    String::from_utf8(out).expect("only UTF-8 is printed")
}

type Varying<'a> = dyn FnMut(&mut Vec<u8>, usize, SlotType) + 'a;

pub(crate) fn print_with_holes(
    out: &mut Vec<u8>,
    value: Value<'_>,
    style: Style,
    varying: &mut Varying<'_>,
) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Bool(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
        Value::Number(text) if strict_bare_end(text.as_bytes(), 0) == Some(text.len()) => {
            out.extend_from_slice(text.as_bytes())
        }
        Value::Number(text) | Value::Text(text) => print_text(out, text),
        Value::Symbol(symbol) => match symbol.name() {
            Some(name) => print_text(out, name),
            None => print_with(out, |room| put_int(room, symbol.value.into())),
        },
        Value::List(items) => {
            print_container(out, *b"[]", items.map(|item| (None, item)), style, varying)
        }
        Value::Map(members) => print_container(
            out,
            *b"{}",
            members.map(|(key, item)| (Some(key), item)),
            style,
            varying,
        ),
        Value::Varying(slot, slot_type) => varying(out, slot, slot_type),
        number => SlotType::of(number)
            .into_iter()
            .for_each(|(slot_type, bits)| print_with(out, |room| put_slot(room, slot_type, bits))),
    }
}

fn print_container<'a>(
    out: &mut Vec<u8>,
    [open, close]: [u8; 2],
    items: impl Iterator<Item = (Option<&'a str>, Value<'a>)>,
    style: Style,
    varying: &mut Varying<'_>,
) {
    let inner = match style {
        Style::Indented { margin, step } => Style::Indented {
            margin: margin.saturating_add(step),
            step,
        },
        flat => flat,
    };
    let new_line = |out: &mut Vec<u8>, style| {
        if let Style::Indented { margin, .. } = style {
            out.push(b'\n');
            out.resize(out.len() + usize::from(margin), b' ');
        }
    };
    out.push(open);
    let mut is_empty = true;
    for (key, item) in items {
        if !std::mem::take(&mut is_empty) {
            out.push(b',');
            out.extend((style == Style::Spaced).then_some(b' '));
        }
        new_line(out, inner);
        if let Some(key) = key {
            print_text(out, key);
            out.push(b':');
            out.extend((style != Style::Compact).then_some(b' '));
        }
        print_with_holes(out, item, inner, varying);
    }
    if !is_empty {
        new_line(out, style);
    }
    out.push(close);
}
