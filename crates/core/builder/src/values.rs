//! Keeps a pool free of repeats.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use tracereel_model::{Packer, Pool, Value, ValueId};

#[derive(Clone, Copy)]
struct HashedValue {
    hash: u64,
    id: ValueId,
}

/// Finds the values of one pool by their content.
#[derive(Default)]
pub struct ValueIndex {
    entries: HashTable<HashedValue>,
    hasher: RandomState,
    packer: Packer,
}

impl ValueIndex {
    /// The number of a value, which is added to `pool` if it is new.
    pub fn find_or_add(&mut self, pool: &mut Pool, value: Value<'_>) -> ValueId {
        self.packer.clear();
        self.packer.push(value);
        let packed = self.packer.as_bytes();
        let hash = self.hasher.hash_one(packed);
        if let Some(entry) = self
            .entries
            .find(hash, |entry| pool.packed(entry.id) == packed)
        {
            return entry.id;
        }
        let id = pool.push_packed(&self.packer);
        self.entries
            .insert_unique(hash, HashedValue { hash, id }, |entry| entry.hash);
        id
    }
}
