//! Makes the program of a site.

use tracereel_dialects::merged;
use tracereel_json::Style;
use tracereel_model::bytes::{put_counted, put_varint};
use tracereel_model::{Site, SlotType, Value};

use super::program::{CLOSE, COPY, INT_ANNOTATION, OPEN, Program, SLOT, put_scalar};
use super::strings::{InternedStrings, StringRef, StringTable};
use crate::protos::field;
use crate::wire;

/// A site's program as bytes, and the positions of the slots that it takes, in order.
pub fn compile(site: Site<'_>, strings: &mut InternedStrings) -> (Vec<u8>, Vec<usize>) {
    let mut draft = Compiler {
        strings,
        used: Vec::new(),
        code: Vec::new(),
        fixed: Vec::new(),
        slots: Vec::new(),
    };
    let mut identity = Vec::new();
    for (table, text) in [
        (StringTable::Categories, site.category()),
        (StringTable::Names, site.name()),
    ] {
        if !text.is_empty() {
            draft.refer_to(table, text).put(&mut identity, table);
        }
    }
    for (key, value) in site.args() {
        draft.annotate(field::DEBUG_ANNOTATIONS, Some(key), value);
    }
    if let Some(device) = site.fields().get(merged::DEVICE) {
        draft.annotate(field::DEBUG_ANNOTATIONS, Some(merged::DEVICE), device);
    }
    draft.flush();
    let program = Program {
        strings: &draft.used,
        identity: &identity,
        code: &draft.code,
    };
    (program.to_bytes(), draft.slots)
}

/// Whether a value, or anything in it, passes `test`.
fn any(value: Value<'_>, test: fn(Value<'_>) -> bool) -> bool {
    test(value)
        || value.items().any(|item| any(item, test))
        || value.members().any(|(_, member)| any(member, test))
}

fn varies(value: Value<'_>) -> bool {
    any(value, |value| matches!(value, Value::Varying(..)))
}

/// Perfetto drops such an item from a list and renumbers the rest, but not in JSON.
fn is_empty(value: Value<'_>) -> bool {
    match value {
        Value::Null => true,
        Value::List(mut items) => items.next().is_none(),
        Value::Map(mut members) => members.next().is_none(),
        _ => false,
    }
}

struct Compiler<'a> {
    strings: &'a mut InternedStrings,
    used: Vec<u8>,
    code: Vec<u8>,
    /// Encoded bytes that are not yet in a `COPY`.
    fixed: Vec<u8>,
    slots: Vec<usize>,
}

impl Compiler<'_> {
    fn refer_to<'t>(&mut self, table: StringTable, text: &'t str) -> StringRef<'t> {
        self.strings.refer_to(table, text, &mut self.used)
    }

    fn instruction(&mut self, operation: u8, operand: u64) {
        self.flush();
        self.code.push(operation);
        put_varint(&mut self.code, operand);
    }

    fn flush(&mut self) {
        if !self.fixed.is_empty() {
            self.code.push(COPY);
            put_counted(&mut self.code, &self.fixed);
            self.fixed.clear();
        }
    }

    /// Adds an annotation as the field `number` of the open message.
    fn annotate(&mut self, number: u32, key: Option<&str>, value: Value<'_>) {
        let name = key.map(|key| self.refer_to(StringTable::Keys, key));
        if number == field::DEBUG_ANNOTATIONS
            && let Some(StringRef::Interned(name)) = name
            && let Value::Varying(slot, SlotType::Int) = value
        {
            self.slots.push(slot);
            self.instruction(INT_ANNOTATION, name);
        } else if varies(value) {
            self.instruction(OPEN, number.into());
            self.put_name(name);
            self.put_value(value);
            self.instruction(CLOSE, 0);
        } else {
            let start = wire::open(&mut self.fixed, number);
            self.put_name(name);
            if matches!(value, Value::List(_) | Value::Map(_)) && any(value, is_empty) {
                let json = tracereel_json::to_string(value, Style::Compact);
                wire::put_bytes(&mut self.fixed, field::LEGACY_JSON_VALUE, json.as_bytes());
            } else {
                self.put_value(value);
            }
            wire::close(&mut self.fixed, start);
        }
    }

    fn put_name(&mut self, name: Option<StringRef<'_>>) {
        if let Some(name) = name {
            name.put(&mut self.fixed, StringTable::Keys);
        }
    }

    fn put_value(&mut self, value: Value<'_>) {
        match value {
            Value::Varying(slot, slot_type) => {
                self.slots.push(slot);
                self.instruction(SLOT, slot_type as u64);
            }
            Value::List(items) => {
                for item in items {
                    self.annotate(field::ARRAY_VALUES, None, item);
                }
            }
            Value::Map(members) => {
                for (key, member) in members {
                    self.annotate(field::DICT_ENTRIES, Some(key), member);
                }
            }
            Value::Bool(value) => {
                wire::put_number(&mut self.fixed, field::BOOL_VALUE, value.into());
            }
            Value::Number(text) => match value.as_f64() {
                Some(number) => self.put_value(Value::Float(number)),
                None => self.put_text(text),
            },
            _ => match (SlotType::of(value), value.as_str()) {
                (Some((slot_type, bits)), _) => put_scalar(&mut self.fixed, slot_type, bits),
                (None, Some(text)) => self.put_text(text),
                // Perfetto has no null, and old versions crash on one in JSON.
                (None, None) => self.put_text(&tracereel_json::to_string(value, Style::Compact)),
            },
        }
    }

    fn put_text(&mut self, text: &str) {
        let table = StringTable::Values;
        self.refer_to(table, text).put(&mut self.fixed, table);
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use tracereel_builder::BatchBuilder;
    use tracereel_model::NewEvent;
    use tracereel_model::bytes::Cursor;

    use super::super::program::run;
    use super::*;
    use crate::protos::TrackEvent;

    fn crowd(strings: &mut InternedStrings, table: StringTable) {
        for count in 0.. {
            let text = format!("{count:0100}");
            if let StringRef::WrittenOut(_) = strings.refer_to(table, &text, &mut Vec::new()) {
                return;
            }
        }
    }

    #[test]
    fn strings_that_are_too_many_to_intern_are_written_out() {
        let mut strings = InternedStrings::default();
        for table in [
            StringTable::Categories,
            StringTable::Names,
            StringTable::Keys,
            StringTable::Values,
        ] {
            crowd(&mut strings, table);
        }
        let mut builder = BatchBuilder::default();
        builder.push(
            &NewEvent::span("name", 1, 2)
                .category("category")
                .arg("key", "value"),
        );
        let (bytes, _) = compile(*builder.take().event(0), &mut strings);
        let program = Program::from_bytes(&bytes);
        let mut encoded = program.identity.to_vec();
        run(program.code, &mut Cursor(&[]), &mut encoded);

        let event = TrackEvent::decode(&*encoded).unwrap();
        assert_eq!(event.categories, [b"category"]);
        assert_eq!(event.name.unwrap(), b"name");
        let annotation = &event.debug_annotations[0];
        assert_eq!(annotation.name.as_ref().unwrap(), b"key");
        assert_eq!(annotation.string_value.as_ref().unwrap(), b"value");
    }
}
