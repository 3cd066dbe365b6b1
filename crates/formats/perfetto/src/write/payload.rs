//! Carries an event's varying numbers through the sort: in the record if they fit, and otherwise in a file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tracereel_model::bytes::{Cursor, put_varint, unzigzag, zigzag};
use tracereel_model::{Error, Result};

/// Counted bytes, or [`IN_FILE`] and where they are.
pub type Payload = [u8; 32];

const IN_FILE: u8 = u8::MAX;
const BUFFER_BYTES: usize = 16 << 20;

pub struct Payloads {
    folder: PathBuf,
    file: Option<File>,
    flushed: u64,
    /// What comes after the file's bytes.
    buffer: Vec<u8>,
}

pub fn put_slots(out: &mut Vec<u8>, slots: impl Iterator<Item = i64>) {
    slots.for_each(|bits| put_varint(out, zigzag(bits)));
}

pub fn take_slot(cursor: &mut Cursor<'_>) -> i64 {
    unzigzag(cursor.varint().unwrap_or(0))
}

impl Payloads {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), file: None, flushed: 0, buffer: Vec::new() }
    }

    #[inline]
    pub fn store(&mut self, bytes: &[u8]) -> Result<Payload> {
        let mut payload = [0; _];
        if let Some(room) = payload.get_mut(1..=bytes.len()) {
            room.copy_from_slice(bytes);
            payload[0] = bytes.len() as u8;
            return Ok(payload);
        }
        if self.buffer.len() > BUFFER_BYTES {
            let file = self.file.take().map_or_else(|| tempfile::tempfile_in(&self.folder), Ok);
            let written = file.and_then(|mut file| {
                file.seek(SeekFrom::End(0)).and_then(|_| self.file.insert(file).write_all(&self.buffer))
            });
            written.map_err(|error| Error::from(error).in_file(&self.folder))?;
            self.flushed += self.buffer.len() as u64;
            self.buffer.clear();
        }
        let mut place = vec![IN_FILE];
        put_varint(&mut place, self.flushed + self.buffer.len() as u64);
        put_varint(&mut place, bytes.len() as u64);
        payload[..place.len()].copy_from_slice(&place);
        self.buffer.extend_from_slice(bytes);
        Ok(payload)
    }

    #[inline]
    pub fn load<'a>(&'a self, payload: &'a Payload, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        if payload[0] != IN_FILE {
            return Ok(&payload[1..=payload[0].into()]);
        }
        let mut place = Cursor(&payload[1..]);
        let (offset, length) = (place.varint().unwrap_or(0), place.index().unwrap_or(0));
        let Some(mut file) = self.file.as_ref().filter(|_| offset < self.flushed) else {
            return Ok(&self.buffer[(offset - self.flushed) as usize..][..length]);
        };
        scratch.resize(length, 0);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(scratch)?;
        Ok(scratch)
    }
}
