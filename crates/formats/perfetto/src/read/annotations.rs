//! Debug annotations, as arguments.

use std::sync::Arc;

use foldhash::HashMap;
use tracereel_builder::PooledField;
use tracereel_model::{Packer, Value};

use super::staging::{Recipe, Staging, text};
use crate::protos::{DebugAnnotation, InternedData, InternedString, NestedValue};

// The values of `nested_type`.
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
        let add = |table: &mut HashMap<u64, Arc<str>>, entries: &[InternedString]| {
            table.extend(entries.iter().map(|entry| (entry.iid(), text(entry.str()))));
        };
        add(&mut self.categories, &data.event_categories);
        add(&mut self.names, &data.event_names);
        add(&mut self.keys, &data.debug_annotation_names);
        add(&mut self.strings, &data.debug_annotation_string_values);
    }

    fn key_of(&self, annotation: &DebugAnnotation) -> Option<&Arc<str>> {
        self.keys.get(&annotation.name_iid?)
    }

    fn content_of<'a>(&'a self, annotation: &'a DebugAnnotation) -> Annotated<'a> {
        let scalar = annotation.int_value.map(Value::Int);
        let scalar = scalar
            .or(annotation.uint_value.map(Value::from))
            .or(annotation.bool_value.map(Value::Bool))
            .or(annotation.double_value.map(Value::Float))
            .or(annotation.pointer_value.map(Value::Hex));
        if let Some(value) = scalar {
            Annotated::Scalar(value)
        } else if let Some(text) = annotation
            .string_value_iid
            .and_then(|iid| self.strings.get(&iid))
        {
            Annotated::Shared(text)
        } else if let Some(bytes) = &annotation.string_value {
            Annotated::Text(bytes)
        } else if let Some(json) = &annotation.legacy_json_value {
            Annotated::Json(json)
        } else if let Some(nested) = &annotation.nested_value {
            Annotated::Nested(nested)
        } else if !annotation.dict_entries.is_empty() {
            Annotated::Map(&annotation.dict_entries)
        } else if !annotation.array_values.is_empty() {
            Annotated::List(&annotation.array_values)
        } else {
            Annotated::Scalar(Value::Null)
        }
    }

    /// Appends the fields of an annotation.
    pub fn add_fields(
        &self,
        annotation: &DebugAnnotation,
        depth: u8,
        staging: &mut Staging,
        fields: &mut Vec<PooledField>,
    ) {
        let key = match self.key_of(annotation) {
            Some(key) => staging.pool_shared(key),
            None => staging.pool_bytes(annotation.name()),
        };
        match self.content_of(annotation) {
            Annotated::Scalar(value) => staging.builder.pool_field(key, depth, value, fields),
            Annotated::Shared(text) => {
                fields.push(PooledField::constant(key, depth, staging.pool_shared(text)));
            }
            Annotated::Text(bytes) => {
                fields.push(PooledField::constant(key, depth, staging.pool_bytes(bytes)));
            }
            Annotated::Map(entries) if depth <= PooledField::DEEPEST_MAP => {
                fields.push(PooledField::map(key, depth));
                for entry in entries {
                    self.add_fields(entry, depth + 1, staging, fields);
                }
            }
            Annotated::Map(_) | Annotated::List(_) => {
                let mut recipe = Recipe::default();
                self.pack(
                    annotation,
                    &mut Describing {
                        staging,
                        recipe: &mut recipe,
                    },
                );
                let value = staging.pool_composed(recipe, |packer| self.pack(annotation, packer));
                fields.extend(value.map(|value| PooledField::constant(key, depth, value)));
            }
            Annotated::Json(_) | Annotated::Nested(_) => {
                let mut packer = Packer::default();
                self.pack(annotation, &mut packer);
                staging
                    .builder
                    .pool_field(key, depth, packer.value(), fields);
            }
        }
    }

    /// Pushes an annotation's value.
    fn pack(&self, annotation: &DebugAnnotation, out: &mut impl Packing) {
        match self.content_of(annotation) {
            Annotated::Scalar(value) => out.packer().push(value),
            Annotated::Shared(text) => out.push_shared(text),
            Annotated::Text(bytes) => push_text(bytes, out.packer()),
            Annotated::Json(json) => pack_json(json, out.packer()),
            Annotated::Nested(nested) => pack_nested(nested, out.packer()),
            Annotated::Map(entries) => {
                out.packer().open_map();
                for entry in entries {
                    match self.key_of(entry) {
                        Some(key) => out.push_shared(key),
                        None => push_text(entry.name(), out.packer()),
                    }
                    self.pack(entry, out);
                }
                out.packer().close();
            }
            Annotated::List(items) => {
                out.packer().open_list();
                for item in items {
                    self.pack(item, out);
                }
                out.packer().close();
            }
        }
    }
}

/// What an annotation holds.
enum Annotated<'a> {
    Scalar(Value<'static>),
    Shared(&'a Arc<str>),
    Text(&'a [u8]),
    Json(&'a [u8]),
    Nested(&'a NestedValue),
    Map(&'a [DebugAnnotation]),
    List(&'a [DebugAnnotation]),
}

/// Takes a value: with its interned strings in full, or as a recipe.
trait Packing {
    fn packer(&mut self) -> &mut Packer;
    fn push_shared(&mut self, text: &Arc<str>);
}

impl Packing for Packer {
    fn packer(&mut self) -> &mut Packer {
        self
    }

    fn push_shared(&mut self, text: &Arc<str>) {
        self.push(Value::Text(text));
    }
}

struct Describing<'a> {
    staging: &'a mut Staging,
    recipe: &'a mut Recipe,
}

impl Packing for Describing<'_> {
    fn packer(&mut self) -> &mut Packer {
        &mut self.recipe.packer
    }

    fn push_shared(&mut self, text: &Arc<str>) {
        self.staging.refer_to(text, self.recipe);
    }
}

fn pack_json(json: &[u8], out: &mut Packer) {
    let mut parsed = Packer::default();
    let end = tracereel_json::parse(&[json, b" "].concat(), &mut parsed);
    if end.is_some_and(|end| json[end..].trim_ascii().is_empty()) {
        out.extend(&parsed);
    } else {
        push_text(json, out);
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
            for item in &nested.array_values {
                pack_nested(item, out);
            }
            out.close();
        }
        (_, Some(string)) => push_text(string, out),
        _ => {
            let scalar = nested
                .int_value
                .map(Value::Int)
                .or(nested.double_value.map(Value::Float));
            out.push(
                scalar
                    .or(nested.bool_value.map(Value::Bool))
                    .unwrap_or(Value::Null),
            );
        }
    }
}
