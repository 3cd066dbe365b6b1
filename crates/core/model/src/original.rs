//! What a batch keeps of the file that it was read from, and the proof that it gives that file back.

use std::hash::Hasher;
use std::io::{self, Write};

use twox_hash::XxHash3_64;

/// Bytes that only one format understands, such as how its source spelt each event.
#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    /// Says whose bytes they are, such as `chrome`.
    pub name: String,
    /// The bytes, in streams of like content that are compressed one by one.
    pub streams: Vec<Vec<u8>>,
    /// The lowest zstd level for the batch, where its source is compact already. It is not stored.
    pub least_level: i32,
    /// What restoring must have given by the end of this batch. Captures of tracereel 0.1 have none.
    pub checkpoint: Option<Checkpoint>,
}

/// The length and hash of some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest {
    /// How many there are.
    pub bytes: u64,
    /// Their 64-bit XXH3, as `xxhsum -H3` prints it.
    pub xxh3: u64,
}

/// How an original ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// As its format lets a finished trace end.
    Closed,
    /// In the middle of something, as when its producer crashed or is still at work.
    Open,
}

/// The original from its first byte to the end of one batch's part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// Where this batch's part starts.
    pub first_byte: u64,
    /// Of all parts so far.
    pub digest: Digest,
    /// Set for the last part.
    pub ending: Option<Ending>,
    /// Whether those bytes are the file's own, once any gzip or zstd is removed, rather than their equivalent.
    pub is_exact: bool,
    /// When the file was last modified, in nanoseconds since 1970.
    pub modified_ns: Option<i64>,
    /// Which revision of its format's reader made events of those bytes, from 0. If a later one reads
    /// them differently, the bytes count and the events do not.
    pub reading: u16,
}

impl Checkpoint {
    /// Whether its part comes right after that of `previous`, or without one starts the original.
    pub fn follows(&self, previous: Option<&Self>) -> bool {
        match previous {
            Some(previous) => previous.ending.is_none() && previous.digest.bytes == self.first_byte,
            None => self.first_byte == 0,
        }
    }
}

/// Takes the [`Digest`] of bytes as they pass.
#[derive(Default)]
pub struct Digester {
    hasher: XxHash3_64,
    bytes: u64,
    last_checkpoint: u64,
}

impl Digester {
    /// Takes in the next bytes.
    #[inline]
    pub fn add(&mut self, bytes: &[u8]) {
        self.hasher.write(bytes);
        self.bytes += bytes.len() as u64;
    }

    /// The digest of all bytes so far.
    pub fn digest(&self) -> Digest {
        Digest {
            bytes: self.bytes,
            xxh3: self.hasher.finish(),
        }
    }

    /// Ends a batch's part of an original.
    pub fn checkpoint(&mut self, ending: Option<Ending>) -> Checkpoint {
        let first_byte = std::mem::replace(&mut self.last_checkpoint, self.bytes);
        Checkpoint {
            first_byte,
            digest: self.digest(),
            ending,
            is_exact: true,
            modified_ns: None,
            reading: 0,
        }
    }
}

impl Write for Digester {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
