//! A file that is mapped here and in the collector.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicU64;

use crate::wire::WORD_BYTES;

const PROT_READ_WRITE: c_int = 3;
const MAP_SHARED: c_int = 1;
const MAP_FAILED: usize = usize::MAX;

// SAFETY: these are the C library's signatures.
unsafe extern "C" {
    fn mmap(
        at: *mut c_void,
        bytes: usize,
        protection: c_int,
        flags: c_int,
        file: c_int,
        offset: i64,
    ) -> *mut c_void;
    fn munmap(at: *mut c_void, bytes: usize) -> c_int;
}

/// The words of a file, mapped until this is dropped.
pub struct SharedWords {
    address: usize,
    count: usize,
}

impl SharedWords {
    /// Maps the first `count` words of a file, if it has that many.
    pub fn map(file: &File, count: usize) -> Option<Self> {
        let bytes = count.checked_mul(WORD_BYTES)?;
        if file.metadata().ok()?.len() < bytes as u64 {
            return None;
        }
        let anywhere = std::ptr::null_mut();
        let descriptor = file.as_raw_fd();
        // SAFETY: a mapping at an address of the kernel's choice replaces nothing.
        let start = unsafe { mmap(anywhere, bytes, PROT_READ_WRITE, MAP_SHARED, descriptor, 0) };
        let address = start as usize;
        if address == MAP_FAILED {
            return None;
        }
        Some(Self { address, count })
    }

    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned, lives as long as `self`, and is of a private file
        // that keeps its length. Atomics allow for the other processes' writes.
        unsafe { std::slice::from_raw_parts(self.address as *const AtomicU64, self.count) }
    }
}

impl Drop for SharedWords {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and nothing borrows it any more.
        unsafe { munmap(self.address as *mut c_void, self.count * WORD_BYTES) };
    }
}
