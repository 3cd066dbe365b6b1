use std::fs::File;

use memchr::memmem;
use tracereel_codec::frame::{self, FOOTER_BYTES, FRAME_BYTES, Frame, HEADER_BYTES, MARKER};
use tracereel_codec::{ChunkEntry, Index, decode_chunk};
use tracereel_model::{Batch, Error, ErrorKind, Result};

use crate::bytes::Bytes;

/// What a [`Salvage`] scan finds next.
#[derive(Debug)]
pub enum Piece {
    /// A chunk that is whole.
    Intact(Box<Batch>),
    /// A stretch that cannot be trusted.
    Damaged {
        /// What is wrong and where it starts.
        fault: Error,
        /// How long it is.
        bytes: u64,
    },
}

/// Scans a capture that may be damaged, checking every byte and going on after each fault.
pub struct Salvage {
    bytes: Bytes,
    offset: u64,
    /// What the intact chunks add up to.
    rebuilt: Index,
    stored: Option<Index>,
    /// The number that the next frame should have.
    next_number: u32,
    is_whole: bool,
    /// Whether anything follows the footer, such as another capture.
    has_excess: bool,
    is_done: bool,
}

impl Salvage {
    /// Maps an open file.
    ///
    /// # Errors
    /// Fails if it is in a newer format, or has no trace of being a capture.
    pub fn from_file(file: &File) -> Result<Self> {
        Self::new(Bytes::map(file)?)
    }

    /// Scans a capture in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::new(Bytes::Owned(bytes))
    }

    fn new(bytes: Bytes) -> Result<Self> {
        let (rebuilt, stored) = (Index::default(), None);
        let scan = Self {
            bytes,
            offset: 0,
            rebuilt,
            stored,
            next_number: 0,
            is_whole: true,
            has_excess: false,
            is_done: false,
        };
        match frame::check_header(&scan.bytes) {
            Err(error) if matches!(error.kind, ErrorKind::TooNew { .. }) => Err(error),
            Err(error) if matches!(error.kind, ErrorKind::Invalid(_)) && scan.next_frame(0).is_none() => {
                Err(error)
            }
            _ => Ok(scan),
        }
    }

    /// Whether the checksums show, ahead of the scan, that no chunk is lost. That takes the index's frame header.
    pub fn has_every_chunk(&self) -> bool {
        let mut offset = HEADER_BYTES as u64;
        for number in 0.. {
            let Some(Ok(frame)) = self.bytes.get(offset as usize..).map(Frame::from_bytes) else { break };
            if frame.number != number || frame.outline.is_none() {
                return frame.number == number;
            }
            let Ok((_, payload)) = self.bytes.frame_at(offset) else { break };
            offset += (FRAME_BYTES + payload.len()) as u64;
        }
        false
    }

    /// Once the scan has ended, how many events are gone. Unknown if the index is gone too.
    pub fn missing_events(&self) -> Option<u64> {
        if self.has_every_chunk()
            && !self.has_excess
            && self.rebuilt.chunks.len() as u32
                == self.next_number.saturating_sub(self.stored.is_some().into())
        {
            return Some(0);
        }
        Some(
            self.stored
                .as_ref()
                .filter(|_| !self.has_excess)?
                .summary
                .events()
                .saturating_sub(self.rebuilt.summary.events()),
        )
    }

    fn next_frame(&self, from: u64) -> Option<u64> {
        let markers = memmem::find_iter(self.bytes.get(from as usize..)?, &MARKER);
        markers.map(|at| from + at as u64).find(|&offset| self.bytes.frame_at(offset).is_ok())
    }

    /// Reads whatever is at the offset, and moves on only if it is sound.
    fn step(&mut self) -> Result<Option<Batch>> {
        let offset = self.offset;
        if offset == 0 && self.is_whole {
            frame::check_header(&self.bytes).map_err(|_| match self.bytes.len() {
                ..HEADER_BYTES => ErrorKind::Truncated.into(),
                _ => Error::corrupt("the file header fails its checksum"),
            })?;
            self.offset = HEADER_BYTES as u64;
            return Ok(None);
        }
        let (frame, payload) = self.bytes.frame_at(offset)?;
        let end = offset + (FRAME_BYTES + payload.len()) as u64;
        if frame.number < self.next_number || (self.is_whole && frame.number > self.next_number) {
            return Err(Error::corrupt(format!("chunk {} is missing or out of order", self.next_number)));
        }
        let batch = frame.outline.map(|outline| decode_chunk(payload, outline.events)).transpose()?;
        if batch.is_none() {
            self.stored = Some(Index::decode(payload)?);
        }
        self.bytes.release(offset, payload.len());
        (self.next_number, self.offset) = (frame.number.saturating_add(1), end);
        if let Some(batch) = batch {
            let outline = self.rebuilt.summary.add(&batch);
            self.rebuilt.chunks.push(ChunkEntry { offset, outline });
            return Ok(Some(batch));
        }
        self.is_done = true;
        let rest = &self.bytes[end as usize..];
        self.has_excess = rest.len() > FOOTER_BYTES;
        if frame::read_footer(rest)? != offset || self.has_excess {
            return Err(Error::corrupt("other bytes follow the index"));
        }
        self.offset += FOOTER_BYTES as u64;
        let is_listed = self.stored.as_ref().is_some_and(|stored| stored.chunks == self.rebuilt.chunks);
        if self.is_whole && !is_listed {
            return Err(Error::corrupt("the index does not match the chunks").at(offset));
        }
        Ok(None)
    }
}

impl Iterator for Salvage {
    type Item = Piece;

    fn next(&mut self) -> Option<Piece> {
        while !self.is_done {
            match self.step() {
                Ok(None) => {}
                Ok(Some(batch)) => return Some(Piece::Intact(Box::new(batch))),
                Err(fault) => {
                    let start = self.offset;
                    // The first fault may be only a gap before a frame that is itself sound.
                    let resume = self.next_frame(start + u64::from(!self.is_whole)).filter(|_| !self.is_done);
                    self.is_whole = false;
                    self.is_done |= resume.is_none();
                    self.offset = resume.unwrap_or(self.bytes.len() as u64);
                    return Some(Piece::Damaged { fault: fault.at(start), bytes: self.offset - start });
                }
            }
        }
        None
    }
}
