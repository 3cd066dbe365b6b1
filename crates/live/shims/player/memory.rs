//! Stands in for the recorded program's memory, so that no address from a file ever reaches a tool.
//!
//! Each zone of recorded addresses gets a mapping of zeros, which costs nothing until it is
//! written. Distances within a zone are kept: tools look for a view's header just below its data.

use std::collections::HashMap;
use std::ffi::{c_int, c_void};

/// 64 GiB, so that a program's heap, stacks and device memory take a few zones each.
const ZONE_BYTES: u64 = 1 << 36;
/// Room for a header below the zone's first address.
const MARGIN_BYTES: u64 = 1 << 16;
/// Leaves most of the address space to the tool.
const MOST_ZONES: usize = 256;
/// The size of a block that stands for a single address, which is at its middle.
const BLOCK_WORDS: usize = 64;
/// `ompt_addr_none`
const ADDRESS_NONE: u64 = u64::MAX;

const PROT_READ_WRITE: c_int = 3;
const MAP_PRIVATE: c_int = 0x2;
const MAP_ANONYMOUS: c_int = 0x20;
const MAP_NORESERVE: c_int = 0x4000;
const MAP_FAILED: u64 = u64::MAX;

// SAFETY: this is the C library's signature.
unsafe extern "C" {
    fn mmap(
        at: *mut c_void,
        bytes: usize,
        protection: c_int,
        flags: c_int,
        file: c_int,
        offset: i64,
    ) -> *mut c_void;
}

/// Only addresses are kept here. The memory is the tool's for good, and no reference covers it.
#[derive(Default)]
pub struct StandInMemory {
    /// Where each zone starts, by its number. None if it could not be mapped, as under `ulimit -v`.
    zones: HashMap<u64, Option<u64>>,
    /// What stands for each address in such a zone.
    blocks: HashMap<u64, u64>,
}

impl StandInMemory {
    /// The address that stands for a recorded one. Null and OMPT's "none" stay as they are.
    pub fn address_for(&mut self, recorded: u64) -> u64 {
        if recorded == 0 || recorded == ADDRESS_NONE {
            return recorded;
        }
        let may_map = self.zones.len() < MOST_ZONES;
        let zone = self.zones.entry(recorded / ZONE_BYTES);
        match *zone.or_insert_with(|| if may_map { map_zone() } else { None }) {
            Some(start) => start + recorded % ZONE_BYTES,
            None => *self.blocks.entry(recorded).or_insert_with(allocate_block),
        }
    }
}

fn map_zone() -> Option<u64> {
    // Twice the zone, for allocations that start near its end.
    let bytes = (MARGIN_BYTES + 2 * ZONE_BYTES) as usize;
    let flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    let no_file = -1;
    // SAFETY: a mapping at an address of the kernel's choice replaces nothing.
    let start = unsafe {
        mmap(
            std::ptr::null_mut(),
            bytes,
            PROT_READ_WRITE,
            flags,
            no_file,
            0,
        )
    };
    if start as u64 == MAP_FAILED {
        return None;
    }
    Some(start as u64 + MARGIN_BYTES)
}

fn allocate_block() -> u64 {
    let block = Box::into_raw(Box::new([0u64; BLOCK_WORDS]));
    block.cast::<u64>().wrapping_add(BLOCK_WORDS / 2) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_address_keeps_one_stand_in_even_past_the_last_zone() {
        let mut memory = StandInMemory::default();
        assert_eq!(memory.address_for(0), 0);
        assert_eq!(memory.address_for(ADDRESS_NONE), ADDRESS_NONE);
        let mut seen = std::collections::HashSet::new();
        for zone in 0..MOST_ZONES as u64 + 2 {
            let recorded = zone * ZONE_BYTES + 8;
            let own = memory.address_for(recorded);
            assert_eq!(memory.address_for(recorded), own);
            assert!(seen.insert(own));
        }
    }
}
