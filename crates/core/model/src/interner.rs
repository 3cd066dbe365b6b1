//! Numbers for byte strings.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// The memory of a string's end and of its entry, in a table that is half full.
const BYTES_PER_STRING: usize = size_of::<usize>() + 2 * size_of::<HashedNumber>();

#[derive(Clone, Copy)]
struct HashedNumber {
    number: u32,
    hash: u32,
}

/// The table takes its tag from a hash's top bits and its position from the bottom ones.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Numbers distinct byte strings in order of first appearance, without an allocation for each.
#[derive(Default)]
pub struct Interner {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    table: HashTable<HashedNumber>,
    hasher: RandomState,
}

impl Interner {
    /// The number of `key`, and whether this is its first appearance.
    #[inline]
    pub fn intern(&mut self, key: &[u8]) -> (u32, bool) {
        let hash = self.hasher.hash_one(key) as u32;
        if let Some(entry) = self
            .table
            .find(spread(hash), |entry| self.get(entry.number) == key)
        {
            return (entry.number, false);
        }
        let number = self.ends.len() as u32;
        self.bytes.extend_from_slice(key);
        self.ends.push(self.bytes.len());
        self.table
            .insert_unique(spread(hash), HashedNumber { number, hash }, |entry| {
                spread(entry.hash)
            });
        (number, true)
    }

    /// The string with this number.
    #[inline]
    pub fn get(&self, number: u32) -> &[u8] {
        let index = number as usize;
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        &self.bytes[start..self.ends[index]]
    }

    /// Roughly the memory in use.
    pub fn size_in_bytes(&self) -> usize {
        self.bytes.len() + BYTES_PER_STRING * self.ends.len()
    }
}
