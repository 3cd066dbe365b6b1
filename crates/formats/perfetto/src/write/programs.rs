//! Each site's name, categories and annotations, encoded once, with holes for the numbers that vary.

use std::path::Path;

use foldhash::HashMap;
use tracereel_json::Style;
use tracereel_model::bytes::{Cursor, put_counted, put_varint};
use tracereel_model::{Decimal, Interner, Pool, Result, Site, SlotType, Value};
use twox_hash::XxHash3_128;

use super::payload::{Payload, Payloads};
use crate::protos::{InternedData, InternedString, field};
use crate::wire;

// A program is a series of these, each followed by its operands.
const COPY: u8 = 0;
const OPEN: u8 = 1;
const CLOSE: u8 = 2;
/// The next slot, as the value of the open annotation.
const SLOT: u8 = 3;
/// An annotation that is a name and the next slot, a whole number: by far the commonest.
const INT_ANNOTATION: u8 = 4;

const SLOT_TYPES: [SlotType; 6] =
    [SlotType::Int, SlotType::Uint, SlotType::Float, SlotType::Decimal, SlotType::Hex, SlotType::Digits];

/// A program of this size or more is kept with the payloads, since many sites can share one long list.
const LONG_PROGRAM_BYTES: usize = 4096;
/// Starts the key of a long program. No program starts with a varint of this length.
const LONG_PROGRAM_MARK: [u8; 4] = [u8::MAX; _];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Table {
    Categories,
    Names,
    Keys,
    Strings,
}

/// The programs of all sites, and the strings that they intern.
pub struct Programs {
    /// Each is the parts of a [`Program`], or for a long one their hash.
    programs: Interner,
    long_programs: HashMap<u32, Payload>,
    store: Payloads,
    tables: [Interner; 4],
    /// The long strings of the batch in hand, by address and length, so that each is hashed once.
    long_strings: HashMap<(Table, usize, usize), u32>,
    /// The last sequence that was told of each program's strings, and of each string.
    program_told: Vec<u32>,
    string_told: [Vec<u32>; 4],
}

/// What is written for each event of a site.
pub struct Program<'a> {
    /// The interned strings that it uses.
    strings: &'a [u8],
    /// Its encoded name and categories.
    pub identity: &'a [u8],
    /// What [`run`] makes its annotations from.
    pub code: &'a [u8],
}

/// A program under way.
#[derive(Default)]
struct Draft {
    strings: Vec<u8>,
    code: Vec<u8>,
    /// Encoded bytes that are not yet in a `COPY`.
    fixed: Vec<u8>,
    slots: Vec<usize>,
}

impl Draft {
    fn instruction(&mut self, operation: u8, operand: u64) {
        self.flush();
        self.code.push(operation);
        put_varint(&mut self.code, operand);
    }

    fn flush(&mut self) {
        if !self.fixed.is_empty() {
            self.code.push(COPY);
            put_counted(&mut self.code, &std::mem::take(&mut self.fixed));
        }
    }
}

fn any(value: Value<'_>, test: &impl Fn(Value<'_>) -> bool) -> bool {
    test(value)
        || value.items().any(|item| any(item, test))
        || value.members().any(|(_, member)| any(member, test))
}

fn put_scalar(out: &mut Vec<u8>, slot_type: SlotType, bits: i64) {
    match slot_type {
        SlotType::Int => wire::put_number(out, field::INT_VALUE, bits as u64),
        SlotType::Uint => wire::put_number(out, field::UINT_VALUE, bits as u64),
        SlotType::Hex => wire::put_number(out, field::POINTER_VALUE, bits as u64),
        SlotType::Float => wire::put_fixed(out, field::DOUBLE_VALUE, bits as u64),
        SlotType::Decimal => wire::put_fixed(out, field::DOUBLE_VALUE, Decimal(bits).to_f64().to_bits()),
        SlotType::Digits => wire::put_bytes(out, field::STRING_VALUE, bits.to_string().as_bytes()),
    }
}

impl Programs {
    pub fn new(folder: &Path) -> Self {
        Self {
            programs: Interner::default(),
            long_programs: HashMap::default(),
            store: Payloads::new(folder),
            tables: Default::default(),
            long_strings: HashMap::default(),
            program_told: Vec::new(),
            string_told: Default::default(),
        }
    }

    /// Must precede the sites of each batch, whose strings may lie where the last one's did.
    pub fn begin_batch(&mut self) {
        self.long_strings.clear();
    }

    /// The number of a site's program, and the positions of the slots that it takes, in order.
    pub fn compile(&mut self, site: Site<'_>) -> Result<(u32, Vec<usize>)> {
        site.expanded_bytes()?;
        let (mut draft, mut identity) = (Draft::default(), Vec::new());
        for (table, number, text) in [
            (Table::Categories, field::CATEGORY_IIDS, site.category()),
            (Table::Names, field::NAME_IID, site.name()),
        ] {
            if !text.is_empty() {
                wire::put_number(&mut identity, number, self.intern(table, text, &mut draft));
            }
        }
        for (key, value) in site.args() {
            self.annotate(field::DEBUG_ANNOTATIONS, Some(key), value, &mut draft);
        }
        draft.flush();
        let mut program = Vec::new();
        put_counted(&mut program, &draft.strings);
        put_counted(&mut program, &identity);
        program.extend(draft.code);
        Ok((self.keep(&program)?, draft.slots))
    }

    fn keep(&mut self, program: &[u8]) -> Result<u32> {
        if program.len() < LONG_PROGRAM_BYTES {
            return Ok(self.programs.intern(program).0);
        }
        let key = [&LONG_PROGRAM_MARK[..], &XxHash3_128::oneshot(program).to_le_bytes()].concat();
        let (number, is_new) = self.programs.intern(&key);
        if is_new {
            self.long_programs.insert(number, self.store.store(program)?);
        }
        Ok(number)
    }

    /// A long `text` must be borrowed from the batch.
    fn intern(&mut self, table: Table, text: &str, draft: &mut Draft) -> u64 {
        let mut look_up = || self.tables[table as usize].intern(text.as_bytes()).0;
        let index = if text.len() < Pool::LONG_TEXT_BYTES {
            look_up()
        } else {
            *self.long_strings.entry((table, text.as_ptr().addr(), text.len())).or_insert_with(look_up)
        };
        put_varint(&mut draft.strings, u64::from(index) << 2 | table as u64);
        u64::from(index) + 1
    }

    fn annotate(&mut self, number: u32, key: Option<&str>, value: Value<'_>, draft: &mut Draft) {
        let name = key.map(|key| self.intern(Table::Keys, key, draft));
        if let (Value::Varying(slot, SlotType::Int), Some(name), field::DEBUG_ANNOTATIONS) =
            (value, name, number)
        {
            draft.slots.push(slot);
            return draft.instruction(INT_ANNOTATION, name);
        }
        let varies = any(value, &|value| matches!(value, Value::Varying(..)));
        let start = if varies {
            (draft.instruction(OPEN, number.into()), 0).1
        } else {
            wire::open(&mut draft.fixed, number)
        };
        name.into_iter()
            .for_each(|name| wire::put_number(&mut draft.fixed, field::ANNOTATION_NAME_IID, name));
        // Perfetto drops an empty item from a list and renumbers the rest, but not in JSON.
        let is_empty = |value: Value<'_>| {
            matches!(value, Value::List(_) | Value::Map(_))
                && value.items().next().is_none()
                && value.members().next().is_none()
        };
        match value {
            Value::Varying(slot, slot_type) => {
                draft.slots.push(slot);
                draft.instruction(SLOT, slot_type as u64);
            }
            Value::List(_) | Value::Map(_)
                if !varies && any(value, &|value| is_empty(value) || value == Value::Null) =>
            {
                wire::put_bytes(
                    &mut draft.fixed,
                    field::LEGACY_JSON_VALUE,
                    tracereel_json::to_string(value, Style::Compact).as_bytes(),
                );
            }
            Value::List(items) => {
                items.for_each(|item| self.annotate(field::ARRAY_VALUES, None, item, draft))
            }
            Value::Map(members) => {
                members.for_each(|(key, member)| self.annotate(field::DICT_ENTRIES, Some(key), member, draft))
            }
            Value::Bool(value) => wire::put_number(&mut draft.fixed, field::BOOL_VALUE, value.into()),
            _ => match (SlotType::of(value), value, value.as_f64()) {
                (Some((slot_type, bits)), ..) => put_scalar(&mut draft.fixed, slot_type, bits),
                (_, Value::Number(_), Some(number)) => {
                    put_scalar(&mut draft.fixed, SlotType::Float, number.to_bits() as i64)
                }
                _ => {
                    // Perfetto has no null, and old versions crash on one in JSON.
                    let iid = match (value, value.as_str()) {
                        (Value::Number(text), _) | (_, Some(text)) => {
                            self.intern(Table::Strings, text, draft)
                        }
                        _ => self.intern(
                            Table::Strings,
                            &tracereel_json::to_string(value, Style::Compact),
                            draft,
                        ),
                    };
                    wire::put_number(&mut draft.fixed, field::STRING_VALUE_IID, iid);
                }
            },
        }
        if varies { draft.instruction(CLOSE, 0) } else { wire::close(&mut draft.fixed, start, 0) }
    }

    /// A program. A long one may be read into `scratch`.
    #[inline]
    pub fn load<'a>(&'a self, number: u32, scratch: &'a mut Vec<u8>) -> Result<Program<'a>> {
        let mut parts = Cursor(self.programs.get(number));
        if parts.0.starts_with(&LONG_PROGRAM_MARK) {
            parts = Cursor(self.store.load(&self.long_programs[&number], scratch)?);
        }
        let strings = parts.counted().unwrap_or_default();
        let identity = parts.counted().unwrap_or_default();
        Ok(Program { strings, identity, code: parts.0 })
    }

    /// The strings that a program uses and that `sequence` has not been told of, if any.
    #[inline]
    pub fn untold(&mut self, program: u32, sequence: u32) -> Result<Option<InternedData>> {
        let tell = |told: &mut Vec<u32>, index: u32| {
            told.resize(told.len().max(index as usize + 1), 0);
            std::mem::replace(&mut told[index as usize], sequence) != sequence
        };
        if !tell(&mut self.program_told, program) {
            return Ok(None);
        }
        let strings = self.load(program, &mut Vec::new())?.strings.to_vec();
        let mut strings = Cursor(&strings);
        let mut lists = [const { Vec::new() }; 4];
        while let Some((index, table)) =
            strings.varint().map(|string| ((string >> 2) as u32, string as usize & 3))
        {
            if tell(&mut self.string_told[table], index) {
                lists[table].push(InternedString {
                    iid: Some(u64::from(index) + 1),
                    str: Some(self.tables[table].get(index).to_vec()),
                });
            }
        }
        let is_needed = lists.iter().any(|list| !list.is_empty());
        let [event_categories, event_names, debug_annotation_names, debug_annotation_string_values] = lists;
        Ok(is_needed.then_some(InternedData {
            event_categories,
            event_names,
            debug_annotation_names,
            debug_annotation_string_values,
        }))
    }
}

/// Writes annotations by running `code`, taking the numbers that vary from `next_slot`.
#[inline]
pub fn run(code: &[u8], mut next_slot: impl FnMut() -> i64, out: &mut Vec<u8>) {
    let (mut code, mut open) = (Cursor(code), Vec::new());
    while let Some((operation, operand)) = code.byte().zip(code.varint()) {
        match operation {
            COPY => out.extend_from_slice(code.take(operand as usize).unwrap_or_default()),
            INT_ANNOTATION => {
                let start = wire::open(out, field::DEBUG_ANNOTATIONS);
                wire::put_number(out, field::ANNOTATION_NAME_IID, operand);
                wire::put_number(out, field::INT_VALUE, next_slot() as u64);
                wire::close(out, start, 0);
            }
            OPEN => open.push(wire::open(out, operand as u32)),
            SLOT => put_scalar(out, SLOT_TYPES[operand as usize], next_slot()),
            _ => open.pop().into_iter().for_each(|start| wire::close(out, start, 0)),
        }
    }
}
