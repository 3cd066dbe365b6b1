//! Tells whether a file is still the one that was opened.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use jiff::Timestamp;
use same_file::Handle;

/// When a file was last modified, in nanoseconds since 1970.
pub fn modified_ns(about: &Metadata) -> Option<i64> {
    Timestamp::try_from(about.modified().ok()?)
        .ok()?
        .as_nanosecond()
        .try_into()
        .ok()
}

/// The inverse of [`modified_ns`].
pub fn timestamp(ns: i64) -> Timestamp {
    Timestamp::from_nanosecond(ns.into()).expect("64 bits of nanoseconds are within its range")
}

/// A regular file as it was at one moment. It is held open, so that no other can take its identity.
pub struct Snapshot {
    handle: Handle,
    length: u64,
    modified: Option<SystemTime>,
}

impl Snapshot {
    pub fn of(file: File) -> io::Result<Self> {
        let about = file.metadata()?;
        Ok(Self {
            handle: Handle::from_file(file)?,
            length: about.len(),
            modified: about.modified().ok(),
        })
    }

    /// Whether `path` names the same file, with the same length and modification time.
    pub fn is_at(&self, path: &Path) -> bool {
        File::open(path).and_then(Self::of).is_ok_and(|now| {
            now.handle == self.handle && now.length == self.length && now.modified == self.modified
        })
    }
}
