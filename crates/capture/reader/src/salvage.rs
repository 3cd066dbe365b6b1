//! Finds what is whole in a damaged capture.

use std::collections::VecDeque;
use std::fs::File;

use memchr::memmem;
use tracereel_codec::frame::{self, FOOTER_BYTES, FRAME_BYTES, Frame, HEADER_BYTES, MARKER};
use tracereel_codec::{ChunkEntry, Index, decode_chunk};
use tracereel_model::{Batch, ChunkOutline, Error, ErrorKind, Result, Summary};

use crate::bytes::Bytes;
use crate::part::Part;

/// What a [`Salvage`] scan finds next.
#[derive(Debug)]
pub enum Piece {
    /// A chunk that is whole, or has been mended.
    Intact(Box<Batch>),
    /// A stretch that cannot be trusted, or an [`ErrorKind::FlippedBit`], which costs nothing.
    Damaged {
        /// What is wrong and where it starts.
        fault: Error,
        /// How long it is.
        bytes: u64,
    },
}

/// Scans a capture that may be damaged, checking every byte and going on after each fault.
///
/// It mends one flipped bit under each checksum.
pub struct Salvage {
    bytes: Bytes,
    offset: u64,
    /// What has been found and not yet handed out.
    found: VecDeque<Piece>,
    /// What the intact chunks add up to.
    rebuilt: Index,
    stored: Option<Index>,
    /// How many chunks the header of the index's frame says there are.
    stated_chunks: Option<u32>,
    /// The number that the next frame should have.
    next_number: u32,
    /// Whether nothing has been passed over so far.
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
        let scan = Self {
            bytes,
            offset: 0,
            found: VecDeque::new(),
            rebuilt: Index::default(),
            stored: None,
            stated_chunks: None,
            next_number: 0,
            is_whole: true,
            has_excess: false,
            is_done: false,
        };
        let header = Part::sealed(&scan.bytes, 0, HEADER_BYTES);
        if let Err(error) = frame::check_header(&header.bytes) {
            match error.kind {
                ErrorKind::TooNew { .. } => return Err(error),
                // Without the magic, it takes a sound frame to show that this is a capture.
                ErrorKind::Invalid(_) if scan.next_frame(0).is_none() => return Err(error),
                _ => {}
            }
        }
        Ok(scan)
    }

    /// What the intact chunks so far add up to.
    pub fn summary(&self) -> &Summary {
        &self.rebuilt.summary
    }

    /// Once the scan has ended, whether the intact chunks are known to be all that were written.
    pub fn has_every_chunk(&self) -> bool {
        let is_all_of_an_original =
            self.summary().checkpoint.is_some() && self.summary().has_original();
        is_all_of_an_original || self.stated_chunks == Some(self.rebuilt.chunks.len() as u32)
    }

    /// Once the scan has ended, how many events are gone. Unknown if the index is gone too.
    pub fn missing_events(&self) -> Option<u64> {
        if self.has_excess {
            return None;
        }
        if self.has_every_chunk() {
            return Some(0);
        }
        let written = self.stored.as_ref()?.summary.events();
        Some(written.saturating_sub(self.summary().events()))
    }

    /// The frame whose header is at `offset`, if that is sound or can be mended.
    fn frame_at(&self, offset: u64) -> Option<Frame> {
        Frame::from_bytes(&Part::sealed(&self.bytes, offset, FRAME_BYTES).bytes).ok()
    }

    /// Where the next frame with a sound header starts.
    fn next_frame(&self, from: u64) -> Option<u64> {
        let markers = memmem::find_iter(self.bytes.get(from as usize..)?, &MARKER);
        markers
            .map(|at| from + at as u64)
            .find(|&offset| self.frame_at(offset).is_some())
    }

    fn read_header(&mut self) -> Result<()> {
        if self.bytes.len() < HEADER_BYTES {
            return Err(ErrorKind::Truncated.into());
        }
        let header = Part::sealed(&self.bytes, 0, HEADER_BYTES);
        if frame::check_header(&header.bytes).is_err() {
            return Err(Error::corrupt("the file header fails its checksum"));
        }
        report_flip(&mut self.found, &header);
        self.offset = HEADER_BYTES as u64;
        Ok(())
    }

    /// Reads the frame at the offset, and moves on only if it is sound.
    fn read_frame(&mut self) -> Result<()> {
        let offset = self.offset;
        let header = Part::sealed(&self.bytes, offset, FRAME_BYTES);
        let frame = Frame::from_bytes(&header.bytes)?;
        // Once something has been passed over, a gap in the numbers is to be expected.
        if frame.number < self.next_number || (self.is_whole && frame.number > self.next_number) {
            return Err(Error::corrupt(format!(
                "chunk {} is missing or out of order",
                self.next_number
            )));
        }
        if frame.outline.is_none() {
            self.stated_chunks = Some(frame.number);
        }
        let payload = Part::payload(&self.bytes, offset + FRAME_BYTES as u64, &frame)?;
        let mut batch = None;
        match frame.outline {
            Some(outline) => batch = Some(decode(&payload, frame.number, outline)?),
            None => self.stored = Some(Index::decode(&payload.bytes)?),
        }
        report_flip(&mut self.found, &header);
        report_flip(&mut self.found, &payload);
        self.bytes.release(offset, frame.payload_bytes);
        self.next_number = frame.number.saturating_add(1);
        self.offset = payload.offset + frame.payload_bytes as u64;
        let Some(batch) = batch else {
            return self.read_footer(offset);
        };
        let outline = tracereel_builder::summarise(&mut self.rebuilt.summary, &batch);
        self.rebuilt.chunks.push(ChunkEntry { offset, outline });
        self.found.push_back(Piece::Intact(Box::new(batch)));
        Ok(())
    }

    fn read_footer(&mut self, index_offset: u64) -> Result<()> {
        self.is_done = true;
        self.has_excess = self.bytes.len() > self.offset as usize + FOOTER_BYTES;
        let footer = Part::sealed(&self.bytes, self.offset, FOOTER_BYTES);
        if frame::read_footer(&footer.bytes)? != index_offset || self.has_excess {
            return Err(Error::corrupt("other bytes follow the index"));
        }
        report_flip(&mut self.found, &footer);
        self.offset += FOOTER_BYTES as u64;
        if self.is_whole && !self.index_matches_chunks() {
            return Err(Error::corrupt("the index does not match the chunks").at(index_offset));
        }
        Ok(())
    }

    fn index_matches_chunks(&self) -> bool {
        let summary = self.summary();
        // An index has a checkpoint only for an original that is whole.
        let checkpoint = summary.checkpoint.filter(|_| summary.has_original());
        self.stored.as_ref().is_some_and(|stored| {
            stored.chunks == self.rebuilt.chunks && stored.summary.checkpoint == checkpoint
        })
    }

    /// Reports the stretch from the offset to the next frame, and moves there.
    fn pass_over(&mut self, fault: Error) {
        let start = self.offset;
        // A frame that follows a gap may itself be sound, so it gets a second try.
        let follows_gap = self.is_whole
            && self
                .frame_at(start)
                .is_some_and(|frame| start == 0 || frame.number > self.next_number);
        let resume = if self.is_done {
            None
        } else if follows_gap {
            Some(start)
        } else {
            self.next_frame(start + 1)
        };
        self.is_whole = false;
        self.is_done = resume.is_none();
        self.offset = resume.unwrap_or(self.bytes.len() as u64);
        self.found.push_back(Piece::Damaged {
            fault: fault.at(start),
            bytes: self.offset - start,
        });
    }
}

impl Iterator for Salvage {
    type Item = Piece;

    fn next(&mut self) -> Option<Piece> {
        while self.found.is_empty() && !self.is_done {
            let is_at_header = self.offset == 0 && self.is_whole;
            let read = if is_at_header {
                self.read_header()
            } else {
                self.read_frame()
            };
            if let Err(fault) = read {
                self.pass_over(fault);
            }
        }
        self.found.pop_front()
    }
}

/// Decodes the payload of the chunk with this number and outline.
fn decode(payload: &Part<'_>, number: u32, outline: ChunkOutline) -> Result<Batch> {
    let batch = decode_chunk(&payload.bytes, outline.events)?;
    // Older payloads have no hash, so the span in the header has to vouch for the mending.
    if payload.fault().is_some() {
        let found = tracereel_builder::summarise(&mut Summary::default(), &batch);
        if found.span != outline.span {
            return Err(Error::corrupt(format!("chunk {number} fails its checksum")));
        }
    }
    Ok(batch)
}

fn report_flip(found: &mut VecDeque<Piece>, part: &Part<'_>) {
    if let Some(fault) = part.fault() {
        found.push_back(Piece::Damaged { fault, bytes: 0 });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::two_chunks;

    #[test]
    fn a_lost_file_header_costs_no_events() {
        let mut bytes = two_chunks();
        bytes[..HEADER_BYTES].fill(0);
        let mut scan = Salvage::from_bytes(bytes).unwrap();
        let pieces: Vec<_> = scan.by_ref().collect();
        assert!(matches!(
            pieces[..],
            [
                Piece::Damaged { bytes: 16, .. },
                Piece::Intact(_),
                Piece::Intact(_)
            ]
        ));
        assert_eq!(scan.missing_events(), Some(0));
    }

    #[test]
    fn a_file_without_any_frame_is_refused() {
        assert!(Salvage::from_bytes(vec![b'x'; 100]).is_err());
    }
}
