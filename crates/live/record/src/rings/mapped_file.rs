//! A file that is mapped here and in recorded processes.

use std::fs::File;
use std::io;
use std::sync::atomic::AtomicU64;

use memmap2::MmapRaw;
use tracereel_shims::wire::WORD_BYTES;

pub struct MappedFile {
    file: File,
    map: MmapRaw,
}

impl MappedFile {
    pub fn new(file: File) -> io::Result<Self> {
        let map = MmapRaw::map_raw(&file)?;
        Ok(Self { file, map })
    }

    #[expect(unsafe_code, reason = "another process writes to the mapping")]
    pub fn words(&self) -> &[AtomicU64] {
        let count = self.map.len() / WORD_BYTES;
        // SAFETY: the mapping is page-aligned, lives as long as `self`, and is of a private file
        // that keeps its length. Atomics allow for the other process's writes.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().cast(), count) }
    }

    /// Whether the process that made the file has let go of its lock, as it does by dying.
    pub fn is_abandoned(&self) -> bool {
        self.file.try_lock().is_ok()
    }
}
