//! The interned strings, and which of them the sequence in hand has been told.

use foldhash::HashMap;
use tracereel_model::bytes::{Cursor, put_varint};
use tracereel_model::{Interner, Pool};

use crate::protos::{InternedData, InternedString};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum StringTable {
    Categories,
    Names,
    Keys,
    Values,
}

const TABLES: usize = 4;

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

    /// The id of a string, which is also added to the list `used`. A long `text` must be borrowed from the batch.
    pub fn intern(&mut self, table: StringTable, text: &str, used: &mut Vec<u8>) -> u64 {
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
        id_of(number)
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
