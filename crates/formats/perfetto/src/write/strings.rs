//! The interned strings, and which of them the sequence in hand has been told.

use foldhash::HashMap;
use tracereel_model::bytes::{Cursor, put_varint};
use tracereel_model::{Interner, Pool};

use crate::protos::{InternedData, InternedString, field};
use crate::wire;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum StringTable {
    Categories,
    Names,
    Keys,
    Values,
}

const TABLES: usize = 4;
/// A table of this size holds data, such as ids, and there may be no end to them.
const CROWDED_BYTES: usize = 16 << 20;
/// A string up to this length costs little to write with each event.
const SHORT_STRING_BYTES: usize = 128;

/// How a message gives a string.
#[derive(Clone, Copy)]
pub enum StringRef<'a> {
    Interned(u64),
    WrittenOut(&'a str),
}

impl StringRef<'_> {
    /// Writes it in the field that goes with its table.
    pub fn put(self, out: &mut Vec<u8>, table: StringTable) {
        let (id_field, text_field) = match table {
            StringTable::Categories => (field::CATEGORY_IIDS, field::CATEGORIES),
            StringTable::Names => (field::NAME_IID, field::NAME),
            StringTable::Keys => (field::ANNOTATION_NAME_IID, field::ANNOTATION_NAME),
            StringTable::Values => (field::STRING_VALUE_IID, field::STRING_VALUE),
        };
        match self {
            Self::Interned(id) => wire::put_number(out, id_field, id),
            Self::WrittenOut(text) => wire::put_bytes(out, text_field, text.as_bytes()),
        }
    }
}

/// For each of some things, the last sequence that was told of it.
#[derive(Default)]
pub struct Told(Vec<u32>);

impl Told {
    /// Notes that `sequence` is being told of a thing. `false` if it has been already.
    #[inline]
    pub fn tell(&mut self, number: u32, sequence: u32) -> bool {
        let index = number as usize;
        if index >= self.0.len() {
            self.0.resize(index + 1, 0);
        }
        std::mem::replace(&mut self.0[index], sequence) != sequence
    }
}

#[derive(PartialEq, Eq, Hash)]
struct LongText {
    table: StringTable,
    address: usize,
    length: usize,
}

#[derive(Default)]
pub struct InternedStrings {
    tables: [Interner; TABLES],
    told: [Told; TABLES],
    /// The long strings of the batch in hand, so that each is hashed once.
    long_texts: HashMap<LongText, u32>,
}

impl InternedStrings {
    /// Must precede the sites of each batch, whose strings may lie where the last one's did.
    pub fn begin_batch(&mut self) {
        self.long_texts.clear();
    }

    /// Interns a string, unless its table is crowded, and adds it to the list `used`. A long `text` must be
    /// borrowed from the batch.
    pub fn refer_to<'a>(
        &mut self,
        table: StringTable,
        text: &'a str,
        used: &mut Vec<u8>,
    ) -> StringRef<'a> {
        let is_crowded = self.tables[table as usize].size_in_bytes() >= CROWDED_BYTES;
        if is_crowded && text.len() <= SHORT_STRING_BYTES {
            return StringRef::WrittenOut(text);
        }
        let mut look_up = || {
            let (number, _) = self.tables[table as usize].intern(text.as_bytes());
            number
        };
        let number = if text.len() < Pool::LONG_TEXT_BYTES {
            look_up()
        } else {
            let key = LongText {
                table,
                address: text.as_ptr().addr(),
                length: text.len(),
            };
            *self.long_texts.entry(key).or_insert_with(look_up)
        };
        put_varint(used, u64::from(number) * TABLES as u64 + table as u64);
        StringRef::Interned(id_of(number))
    }

    /// Those of the list `used` that `sequence` has not been told of, if any.
    pub fn untold(&mut self, used: &[u8], sequence: u32) -> Option<InternedData> {
        let mut used = Cursor(used);
        let mut lists = [const { Vec::new() }; TABLES];
        while let Some(entry) = used.index() {
            let table = entry % TABLES;
            let number = (entry / TABLES) as u32;
            if self.told[table].tell(number, sequence) {
                lists[table].push(InternedString {
                    iid: Some(id_of(number)),
                    str: Some(self.tables[table].get(number).to_vec()),
                });
            }
        }
        if lists.iter().all(Vec::is_empty) {
            return None;
        }
        let [
            event_categories,
            event_names,
            debug_annotation_names,
            debug_annotation_string_values,
        ] = lists;
        Some(InternedData {
            event_categories,
            event_names,
            debug_annotation_names,
            debug_annotation_string_values,
        })
    }
}

/// Perfetto's ids start at 1.
fn id_of(number: u32) -> u64 {
    u64::from(number) + 1
}
