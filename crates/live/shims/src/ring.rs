//! The shared memory between recorded threads and the process that collects their records.
//!
//! Each thread makes a file of its own, so writing takes no lock, and what it wrote outlives a
//! kill.
//!
//! ```text
//! word 0     words ever written       (the thread's)
//! word 1     1 once the thread ended  (the thread's)
//! word 16    words ever read          (the collector's, on another cache line)
//! word 32    records; none wraps around the end
//! ```

use std::sync::atomic::AtomicU64;

/// The file, in the first folder, that holds the [`Counter`]s. The collector keeps it locked while
/// it lives.
pub const CONTROL_FILE: &str = "control";
/// The size of the control file.
pub const CONTROL_WORDS: usize = 8;
/// The extension that a ring's file gets once it is ready to be read.
pub const EXTENSION: &str = "ring";

const WRITTEN_WORD: usize = 0;
const ENDED_WORD: usize = 1;
/// 128 bytes on, because processors fetch cache lines in pairs.
const READ_WORD: usize = 16;

/// The words of the control file.
#[derive(Clone, Copy)]
pub enum Counter {
    /// Calls of threads for which no ring could be made.
    Lost,
    /// Texts and lists that were too long for a record.
    Shortened,
    /// The last correlation id given out.
    Correlation,
}

/// A view of a ring's file.
#[derive(Clone, Copy)]
pub struct Ring<'a> {
    /// Words ever written.
    pub written: &'a AtomicU64,
    /// Not 0 once the thread has ended.
    pub ended: &'a AtomicU64,
    /// Words ever read.
    pub read: &'a AtomicU64,
    /// The records.
    pub data: &'a [AtomicU64],
}

impl<'a> Ring<'a> {
    /// Words before the records.
    pub const HEADER_WORDS: usize = 32;

    /// The ring in a file's words, if they are enough for one.
    pub fn new(words: &'a [AtomicU64]) -> Option<Self> {
        if words.len() <= Self::HEADER_WORDS {
            return None;
        }
        Some(Self {
            written: &words[WRITTEN_WORD],
            ended: &words[ENDED_WORD],
            read: &words[READ_WORD],
            data: &words[Self::HEADER_WORDS..],
        })
    }
}
