//! Stands in for the recorded program's memory, so that no address from a file ever reaches a tool.
//!
//! Each window of recorded addresses gets a mapping of zeros, which costs nothing until it is written.
//! Distances within a window are kept: tools look for a view's header just below its data.

use std::collections::HashMap;
use std::ffi::c_int;

const WINDOW_BYTES: u64 = 1 << 36;
/// Room for a header below the window's first address.
const MARGIN_BYTES: u64 = 1 << 16;
/// Leaves most of the address space to the tool.
const MOST_WINDOWS: usize = 256;

unsafe extern "C" {
    fn mmap(at: usize, bytes: u64, protection: c_int, flags: c_int, file: c_int, offset: i64) -> i64;
}

#[derive(Default)]
pub struct Memory {
    windows: HashMap<u64, Option<u64>>,
    /// For addresses whose window could not be mapped, as under `ulimit -v`.
    blocks: HashMap<u64, Box<[u64; 64]>>,
}

impl Memory {
    /// The address that stands for a recorded one. Null and OMPT's "none" stay as they are.
    pub fn own(&mut self, recorded: u64) -> u64 {
        if recorded == 0 || recorded == u64::MAX {
            return recorded;
        }
        let is_allowed = self.windows.len() < MOST_WINDOWS;
        match self.windows.entry(recorded / WINDOW_BYTES).or_insert_with(|| is_allowed.then(map_window)?) {
            Some(start) => *start + recorded % WINDOW_BYTES,
            None => {
                self.blocks.entry(recorded).or_insert_with(|| Box::new([0; 64]))[32..].as_mut_ptr() as u64
            }
        }
    }
}

fn map_window() -> Option<u64> {
    let (read_write, private_anonymous_unreserved) = (3, 0x4022);
    // SAFETY: a new mapping. It is twice the window, for allocations that start near the window's end.
    let start =
        unsafe { mmap(0, MARGIN_BYTES + 2 * WINDOW_BYTES, read_write, private_anonymous_unreserved, -1, 0) };
    (start != -1).then(|| start as u64 + MARGIN_BYTES)
}
