//! Values as strict JSON.

use tracereel_model::{SlotType, Value};

use crate::number::{print_with, put_int, put_slot};
use crate::scan::is_strict_bare;
use crate::text::print_text;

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
        let indent_after = |newline: usize| {
            let line = json[newline + 1..].iter().take(u8::MAX.into());
            line.take_while(|&&byte| byte == b' ').count() as u8
        };
        if let Some(first) = memchr::memchr(b'\n', json) {
            let last = memchr::memrchr(b'\n', json).unwrap_or(first);
            let margin = indent_after(last);
            let step = indent_after(first).saturating_sub(margin);
            return Self::Indented { margin, step };
        }
        if json.windows(2).any(|pair| matches!(pair, b", " | b": ")) {
            Self::Spaced
        } else {
            Self::Compact
        }
    }

    /// The style of the items of a container that has this one.
    fn of_items(self) -> Self {
        match self {
            Self::Indented { margin, step } => Self::Indented {
                margin: margin.saturating_add(step),
                step,
            },
            flat => flat,
        }
    }

    fn break_line(self, out: &mut Vec<u8>) {
        if let Self::Indented { margin, .. } = self {
            out.push(b'\n');
            out.resize(out.len() + usize::from(margin), b' ');
        }
    }
}

/// Prints a value. Numbers that are not finite are quoted, since JSON has none.
pub fn print(out: &mut Vec<u8>, value: Value<'_>, style: Style) {
    print_with_holes(out, value, style, &mut |out, _, _| {
        out.extend_from_slice(b"null");
    });
}

/// A value as JSON.
pub fn to_string(value: Value<'_>, style: Style) -> String {
    let mut out = Vec::new();
    print(&mut out, value, style);
    String::from_utf8(out).expect("only UTF-8 is printed")
}

/// Takes the place of printing a slot, given its position and type.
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
        Value::Number(text) if is_strict_bare(text.as_bytes()) => {
            out.extend_from_slice(text.as_bytes());
        }
        Value::Number(text) | Value::Text(text) => print_text(out, text),
        Value::Symbol(symbol) => match symbol.name() {
            Some(name) => print_text(out, name),
            None => print_with(out, |room| put_int(room, symbol.value.into())),
        },
        Value::List(items) => {
            let items = items.map(|value| Item { key: None, value });
            print_container(out, *b"[]", items, style, varying);
        }
        Value::Map(members) => {
            let items = members.map(|(key, value)| Item {
                key: Some(key),
                value,
            });
            print_container(out, *b"{}", items, style, varying);
        }
        Value::Varying(slot, slot_type) => varying(out, slot, slot_type),
        number => {
            if let Some((slot_type, bits)) = SlotType::of(number) {
                print_with(out, |room| put_slot(room, slot_type, bits));
            }
        }
    }
}

/// An item of a list, or with a key, a member of a map.
struct Item<'a> {
    key: Option<&'a str>,
    value: Value<'a>,
}

fn print_container<'a>(
    out: &mut Vec<u8>,
    [open, close]: [u8; 2],
    items: impl Iterator<Item = Item<'a>>,
    style: Style,
    varying: &mut Varying<'_>,
) {
    let inner = style.of_items();
    out.push(open);
    let mut is_empty = true;
    for Item { key, value } in items {
        if !is_empty {
            out.push(b',');
            if style == Style::Spaced {
                out.push(b' ');
            }
        }
        is_empty = false;
        inner.break_line(out);
        if let Some(key) = key {
            print_text(out, key);
            out.push(b':');
            if style != Style::Compact {
                out.push(b' ');
            }
        }
        print_with_holes(out, value, inner, varying);
    }
    if !is_empty {
        style.break_line(out);
    }
    out.push(close);
}

#[cfg(test)]
mod tests {
    use tracereel_model::Packer;

    use super::*;

    #[test]
    fn json_prints_as_written_in_the_style_that_it_shows() {
        for json in [
            r#"{"a":[1,2],"b":{}}"#,
            r#"{"a": [1, 2]}"#,
            "{\n    \"a\": [\n      1\n    ]\n  }",
        ] {
            let mut packer = Packer::default();
            crate::parse(json.as_bytes(), &mut packer).unwrap();
            assert_eq!(to_string(packer.value(), Style::of(json.as_bytes())), json);
        }
    }

    #[test]
    fn what_is_no_json_number_is_quoted() {
        assert_eq!(
            to_string(Value::Float(f64::NEG_INFINITY), Style::Compact),
            "\"-inf\""
        );
        assert_eq!(to_string(Value::Number("01"), Style::Compact), "\"01\"");
    }
}
