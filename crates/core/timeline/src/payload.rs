//! Carries an event's varying numbers through the sort: in the record if they fit, and otherwise in a file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use tracereel_model::bytes::{Cursor, put_varint, unzigzag, zigzag};
use tracereel_model::{Error, Result};

/// Room for the slots of nearly every event of a PyTorch trace.
const INLINE_BYTES: usize = 31;
const BUFFER_BYTES: usize = 16 << 20;

/// Some bytes, or where [`Payloads`] keeps them.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Payload {
    /// [`Self::ELSEWHERE`] if `bytes` has their offset and length.
    length: u8,
    bytes: [u8; INLINE_BYTES],
}

impl Payload {
    const ELSEWHERE: u8 = u8::MAX;

    /// Holds a small value.
    #[inline]
    pub fn of<T: Pod>(value: T) -> Self {
        const { assert!(size_of::<T>() <= INLINE_BYTES) };
        Self::inline(bytemuck::bytes_of(&value))
    }

    /// The value from which [`of`](Self::of) made it.
    #[inline]
    pub fn value<T: Pod>(&self) -> T {
        bytemuck::pod_read_unaligned(&self.bytes[..size_of::<T>()])
    }

    #[inline]
    fn inline(bytes: &[u8]) -> Self {
        let mut payload = Self {
            length: bytes.len() as u8,
            ..Self::zeroed()
        };
        payload.bytes[..bytes.len()].copy_from_slice(bytes);
        payload
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Stretch {
    offset: u64,
    length: u64,
}

/// Keeps the bytes that do not fit a [`Payload`].
pub struct Payloads {
    folder: PathBuf,
    file: Option<File>,
    flushed: u64,
    /// What comes after the file's bytes.
    buffer: Vec<u8>,
}

/// Appends slots in short form.
#[inline]
pub fn put_slots(out: &mut Vec<u8>, slots: impl IntoIterator<Item = i64>) {
    for bits in slots {
        put_varint(out, zigzag(bits));
    }
}

/// The next slot that [`put_slots`] wrote.
#[inline]
pub fn take_slot(cursor: &mut Cursor<'_>) -> i64 {
    unzigzag(cursor.varint().unwrap_or(0))
}

impl Payloads {
    /// Starts a store that spills into `folder`.
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            file: None,
            flushed: 0,
            buffer: Vec::new(),
        }
    }

    /// The payload from which [`load`](Self::load) gives `bytes` back.
    #[inline]
    pub fn store(&mut self, bytes: &[u8]) -> Result<Payload> {
        if bytes.len() <= INLINE_BYTES {
            return Ok(Payload::inline(bytes));
        }
        if self.buffer.len() > BUFFER_BYTES {
            self.flush()
                .map_err(|error| Error::from(error).in_file(&self.folder))?;
        }
        let stretch = Stretch {
            offset: self.flushed + self.buffer.len() as u64,
            length: bytes.len() as u64,
        };
        self.buffer.extend_from_slice(bytes);
        Ok(Payload {
            length: Payload::ELSEWHERE,
            ..Payload::of(stretch)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile_in(&self.folder)?),
        };
        file.seek(SeekFrom::End(0))?;
        file.write_all(&self.buffer)?;
        self.flushed += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(())
    }

    /// The bytes of a payload, which may be read into `scratch`.
    #[inline]
    pub fn load<'a>(&'a self, payload: &'a Payload, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        if payload.length != Payload::ELSEWHERE {
            return Ok(&payload.bytes[..payload.length.into()]);
        }
        let Stretch { offset, length } = payload.value();
        let Some(mut file) = self.file.as_ref().filter(|_| offset < self.flushed) else {
            let start = (offset - self.flushed) as usize;
            return Ok(&self.buffer[start..start + length as usize]);
        };
        scratch.resize(length as usize, 0);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(scratch)?;
        Ok(scratch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_come_back_from_the_record_the_file_and_the_buffer() {
        let mut payloads = Payloads::new(&std::env::temp_dir());
        let contents = [
            vec![1; INLINE_BYTES],
            vec![2; BUFFER_BYTES + 1],
            vec![3; INLINE_BYTES + 1],
        ];
        let stored = contents
            .each_ref()
            .map(|bytes| payloads.store(bytes).unwrap());
        for (payload, bytes) in stored.iter().zip(&contents) {
            assert!(payloads.load(payload, &mut Vec::new()).unwrap() == bytes);
        }
    }
}
