//! Debug annotations, as arguments.

use std::sync::Arc;

use foldhash::HashMap;
use tracereel_model::{Packer, Value};

use super::decode::text;
use crate::protos::{DebugAnnotation, InternedData, NestedValue};

const NESTED_DICT: i32 = 1;
const NESTED_ARRAY: i32 = 2;

/// The strings that a sequence has interned.
#[derive(Default)]
pub struct Interned {
    pub categories: HashMap<u64, Arc<str>>,
    pub names: HashMap<u64, Arc<str>>,
    keys: HashMap<u64, Arc<str>>,
    strings: HashMap<u64, Arc<str>>,
}

impl Interned {
    pub fn add(&mut self, data: &InternedData) {
        let lists = [
            &data.event_categories,
            &data.event_names,
            &data.debug_annotation_names,
            &data.debug_annotation_string_values,
        ];
        for (table, list) in
            [&mut self.categories, &mut self.names, &mut self.keys, &mut self.strings].into_iter().zip(lists)
        {
            table.extend(list.iter().map(|entry| (entry.iid(), text(entry.str()))));
        }
    }

    /// Pushes an annotation's name and value.
    pub fn pack_member(&self, annotation: &DebugAnnotation, out: &mut Packer) {
        match annotation.name_iid.and_then(|iid| self.keys.get(&iid)) {
            Some(key) => out.push((**key).into()),
            None => push_text(annotation.name(), out),
        }
        self.pack_value(annotation, out);
    }

    fn pack_value(&self, annotation: &DebugAnnotation, out: &mut Packer) {
        let DebugAnnotation { bool_value, uint_value, int_value, double_value, pointer_value, .. } =
            *annotation;
        let interned = annotation
            .string_value_iid
            .and_then(|iid| self.strings.get(&iid))
            .map(|string| Value::Text(string));
        let scalars = [
            int_value.map(Value::Int),
            uint_value.map(Value::from),
            bool_value.map(Value::Bool),
            double_value.map(Value::Float),
            pointer_value.map(Value::Hex),
            interned,
        ];
        if let Some(value) = scalars.into_iter().flatten().next() {
            out.push(value);
        } else if let Some(string) = &annotation.string_value {
            push_text(string, out);
        } else if let Some(json) = &annotation.legacy_json_value {
            let mut parsed = Packer::default();
            let is_json = tracereel_json::parse(&[json, &b" "[..]].concat(), &mut parsed)
                .is_some_and(|end| json[end..].trim_ascii().is_empty());
            if is_json { out.extend(&parsed) } else { push_text(json, out) }
        } else if let Some(nested) = &annotation.nested_value {
            pack_nested(nested, out);
        } else if !annotation.dict_entries.is_empty() {
            out.open_map();
            annotation.dict_entries.iter().for_each(|entry| self.pack_member(entry, out));
            out.close();
        } else if !annotation.array_values.is_empty() {
            out.open_list();
            annotation.array_values.iter().for_each(|item| self.pack_value(item, out));
            out.close();
        } else {
            out.push(Value::Null);
        }
    }
}

fn push_text(bytes: &[u8], out: &mut Packer) {
    out.push(Value::Text(&String::from_utf8_lossy(bytes)));
}

fn pack_nested(nested: &NestedValue, out: &mut Packer) {
    match (nested.nested_type(), &nested.string_value) {
        (NESTED_DICT, _) => {
            out.open_map();
            for (key, value) in nested.dict_keys.iter().zip(&nested.dict_values) {
                push_text(key, out);
                pack_nested(value, out);
            }
            out.close();
        }
        (NESTED_ARRAY, _) => {
            out.open_list();
            nested.array_values.iter().for_each(|item| pack_nested(item, out));
            out.close();
        }
        (_, Some(string)) => push_text(string, out),
        _ => {
            let scalar = nested.int_value.map(Value::Int).or(nested.double_value.map(Value::Float));
            out.push(scalar.or(nested.bool_value.map(Value::Bool)).unwrap_or(Value::Null));
        }
    }
}
