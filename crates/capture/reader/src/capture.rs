//! Reads a capture's chunks in any order, by its index.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tracereel_codec::frame::{self, FOOTER_BYTES, FRAME_BYTES};
use tracereel_codec::{ChunkEntry, Index, decode_chunk};
use tracereel_model::{Batch, ChunkOutline, Error, Result, Span, Summary, Trace};

use crate::bytes::{Bytes, CheckedFrame};
use crate::stream::StreamReader;

/// A whole capture, whose chunks can be read in any order and from any thread.
///
/// Opening reads only the index, so it takes the same time at any size.
pub struct Capture {
    bytes: Bytes,
    index: Index,
    path: Option<PathBuf>,
}

impl Capture {
    /// Maps the capture at `path`.
    ///
    /// # Errors
    /// Truncation, corruption and a newer format are told apart by [`Error::kind`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = File::open(path).map_err(|error| Error::from(error).in_file(path))?;
        let mut capture = Self::from_file(&file).map_err(|error| error.in_file(path))?;
        capture.path = Some(path.to_owned());
        Ok(capture)
    }

    /// Maps an open file, which can be closed afterwards.
    pub fn from_file(file: &File) -> Result<Self> {
        Self::new(Bytes::map(file)?)
    }

    /// Reads a capture in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::new(Bytes::Owned(bytes))
    }

    fn new(bytes: Bytes) -> Result<Self> {
        frame::check_header(&bytes)?;
        match read_index(&bytes) {
            Some(index) => Ok(Self {
                bytes,
                index,
                path: None,
            }),
            // Only a scan from the front can tell a cut file from a corrupt one.
            None => Err(StreamReader::new(&*bytes)?.first_fault()),
        }
    }

    /// Counts, ranges and facts, from the index.
    pub fn summary(&self) -> &Summary {
        &self.index.summary
    }

    /// Where each chunk is and what it holds.
    pub fn chunks(&self) -> &[ChunkEntry] {
        &self.index.chunks
    }

    /// The size of the capture.
    pub fn size_in_bytes(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// Checks and decodes one of the [`chunks`](Self::chunks).
    pub fn read_chunk(&self, entry: &ChunkEntry) -> Result<Batch> {
        self.decode(entry).map_err(|error| Error {
            path: self.path.clone(),
            ..error.at(entry.offset)
        })
    }

    fn decode(&self, entry: &ChunkEntry) -> Result<Batch> {
        let CheckedFrame { frame, payload } = self.bytes.frame_at(entry.offset)?;
        if frame.outline != Some(entry.outline) {
            return Err(Error::corrupt(
                "a chunk is not the one that the index lists",
            ));
        }
        let batch = decode_chunk(payload, entry.outline.events);
        self.bytes.release(entry.offset, payload.len());
        batch
    }

    /// Every batch, in order.
    pub fn batches(&self) -> impl Iterator<Item = Result<Batch>> {
        self.chunks().iter().map(|entry| self.read_chunk(entry))
    }

    /// The batches that have events within `span`. The others are not read.
    pub fn batches_within(&self, span: Span) -> impl Iterator<Item = Result<Batch>> {
        self.chunks()
            .iter()
            .filter(move |entry| entry.outline.span.touches(span))
            .map(|entry| self.read_chunk(entry))
    }
}

impl Trace for Capture {
    fn summary(&self) -> &Summary {
        self.summary()
    }

    fn outlines(&self) -> Vec<ChunkOutline> {
        self.chunks().iter().map(|entry| entry.outline).collect()
    }

    fn batch(&self, index: usize) -> Result<Arc<Batch>> {
        self.read_chunk(&self.chunks()[index]).map(Arc::new)
    }
}

/// The index that the footer points to, if both are sound and nothing lies between them.
fn read_index(bytes: &Bytes) -> Option<Index> {
    let footer_offset = bytes.len().checked_sub(FOOTER_BYTES)?;
    let offset = frame::read_footer(&bytes[footer_offset..]).ok()?;
    let CheckedFrame { frame, payload } = bytes.frame_at(offset).ok()?;
    let frame_end = offset as usize + FRAME_BYTES + payload.len();
    if frame.outline.is_some() || frame_end != footer_offset {
        return None;
    }
    Index::decode(payload).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::two_chunks;

    #[test]
    fn a_chunk_is_read_only_by_its_own_entry() {
        let capture = Capture::from_bytes(two_chunks()).unwrap();
        let mut entry = capture.chunks()[1];
        assert_eq!(capture.read_chunk(&entry).unwrap().rows.starts, [2000]);
        entry.offset = capture.chunks()[0].offset;
        let error = capture.read_chunk(&entry).unwrap_err();
        assert!(
            error
                .to_string()
                .contains("not the one that the index lists")
        );
    }

    #[test]
    fn a_missing_file_is_named() {
        let error = Capture::open("no such.reel").err().unwrap();
        assert_eq!(error.path, Some(PathBuf::from("no such.reel")));
    }
}
