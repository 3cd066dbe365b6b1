use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Numbers distinct byte strings in order of first appearance, without an allocation for each.
#[derive(Default)]
pub struct Interner {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl Interner {
    /// The number of `key`, and whether this is its first appearance.
    #[inline]
    pub fn intern(&mut self, key: &[u8]) -> (u32, bool) {
        let hash = self.hasher.hash_one(key) as u32;
        // The table takes its tag from the top bits and its position from the bottom ones.
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        if let Some(&(id, _)) = self.table.find(spread(hash), |&(id, _)| self.get(id) == key) {
            return (id, false);
        }
        let id = self.ends.len() as u32;
        self.bytes.extend_from_slice(key);
        self.ends.push(self.bytes.len());
        self.table.insert_unique(spread(hash), (id, hash), |&(_, hash)| spread(hash));
        (id, true)
    }

    /// The string numbered `id`.
    #[inline]
    pub fn get(&self, id: u32) -> &[u8] {
        let start = id.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.bytes[start..self.ends[id as usize]]
    }

    /// Roughly the memory in use.
    pub fn size_in_bytes(&self) -> usize {
        self.bytes.len() + 24 * self.ends.len()
    }
}
