//! Makes the program of a site.

use tracereel_dialects::merged;
use tracereel_json::Style;
use tracereel_model::bytes::{put_counted, put_varint};
use tracereel_model::{Site, SlotType, Value};

use super::program::{CLOSE, COPY, INT_ANNOTATION, OPEN, Program, SLOT, put_scalar};
use super::strings::{InternedStrings, StringTable};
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
    if !site.category().is_empty() {
        wire::put_number(
            &mut identity,
            field::CATEGORY_IIDS,
            draft.intern(StringTable::Categories, site.category()),
        );
    }
    if !site.name().is_empty() {
        wire::put_number(
            &mut identity,
            field::NAME_IID,
            draft.intern(StringTable::Names, site.name()),
        );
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
    fn intern(&mut self, table: StringTable, text: &str) -> u64 {
        self.strings.intern(table, text, &mut self.used)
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
        let name = key.map(|key| self.intern(StringTable::Keys, key));
        if let (field::DEBUG_ANNOTATIONS, Some(name), Value::Varying(slot, SlotType::Int)) =
            (number, name, value)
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

    fn put_name(&mut self, name: Option<u64>) {
        if let Some(name) = name {
            wire::put_number(&mut self.fixed, field::ANNOTATION_NAME_IID, name);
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
        let id = self.intern(StringTable::Values, text);
        wire::put_number(&mut self.fixed, field::STRING_VALUE_IID, id);
    }
}
