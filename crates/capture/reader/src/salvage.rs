use std::borrow::Cow;
use std::collections::VecDeque;
use std::fs::File;

use memchr::memmem;
use tracereel_codec::frame::{self, FOOTER_BYTES, FRAME_BYTES, Frame, HEADER_BYTES, MARKER};
use tracereel_codec::mend::{self, Flip};
use tracereel_codec::{ChunkEntry, Index, decode_chunk};
use tracereel_model::{Batch, Error, ErrorKind, Result, Summary};

use crate::bytes::Bytes;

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

/// A part of the file, with any flipped bit mended.
struct Part<'a> {
    bytes: Cow<'a, [u8]>,
    offset: u64,
    flip: Option<Flip>,
}

impl<'a> Part<'a> {
    /// The header or footer at `offset`, as far as the file has it.
    fn sealed(file: &'a [u8], offset: u64, length: usize) -> Self {
        let rest = file.get(offset as usize..).unwrap_or_default();
        let bytes = rest.get(..length);
        match bytes.and_then(mend::sealed) {
            Some(mended) => Self {
                bytes: mended.bytes.into(),
                offset,
                flip: Some(mended.flip),
            },
            None => Self {
                bytes: bytes.unwrap_or(rest).into(),
                offset,
                flip: None,
            },
        }
    }

    fn payload(file: &'a [u8], offset: u64, frame: &Frame) -> Result<Self> {
        let rest = &file[offset as usize..];
        match frame.checked_payload(rest) {
            Ok(bytes) => Ok(Self {
                bytes: bytes.into(),
                offset,
                flip: None,
            }),
            Err(error) => {
                let mended = mend::payload(frame, rest).ok_or(error)?;
                Ok(Self {
                    bytes: mended.bytes.into(),
                    offset,
                    flip: Some(mended.flip),
                })
            }
        }
    }

    /// The report of its flipped bit.
    fn report(&self) -> Option<Piece> {
        let Flip { byte, bit } = self.flip?;
        let fault = Error::from(ErrorKind::FlippedBit { bit }).at(self.offset + byte as u64);
        Some(Piece::Damaged { fault, bytes: 0 })
    }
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
        match frame::check_header(&Part::sealed(&scan.bytes, 0, HEADER_BYTES).bytes) {
            Err(error) if matches!(error.kind, ErrorKind::TooNew { .. }) => Err(error),
            Err(error)
                if matches!(error.kind, ErrorKind::Invalid(_)) && scan.next_frame(0).is_none() =>
            {
                Err(error)
            }
            _ => Ok(scan),
        }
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
        Some(
            self.stored
                .as_ref()?
                .summary
                .events()
                .saturating_sub(self.summary().events()),
        )
    }

    /// Where the next frame with a sound header starts.
    fn next_frame(&self, from: u64) -> Option<u64> {
        let markers = memmem::find_iter(self.bytes.get(from as usize..)?, &MARKER);
        let is_frame = |&offset: &u64| {
            Frame::from_bytes(&Part::sealed(&self.bytes, offset, FRAME_BYTES).bytes).is_ok()
        };
        markers.map(|at| from + at as u64).find(is_frame)
    }

    fn read_header(&mut self) -> Result<()> {
        let header = Part::sealed(&self.bytes, 0, HEADER_BYTES);
        frame::check_header(&header.bytes).map_err(|_| match self.bytes.len() {
            ..HEADER_BYTES => ErrorKind::Truncated.into(),
            _ => Error::corrupt("the file header fails its checksum"),
        })?;
        self.found.extend(header.report());
        self.offset = HEADER_BYTES as u64;
        Ok(())
    }

    /// Reads the frame at the offset, and moves on only if it is sound.
    fn read_frame(&mut self) -> Result<()> {
        let offset = self.offset;
        let header = Part::sealed(&self.bytes, offset, FRAME_BYTES);
        let frame = Frame::from_bytes(&header.bytes)?;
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
            Some(outline) => batch = Some(decode_chunk(&payload.bytes, outline.events)?),
            None => self.stored = Some(Index::decode(&payload.bytes)?),
        }
        // Older payloads have no hash, so the span in the header has to vouch for the mending.
        if let Some(batch) = &batch
            && payload.flip.is_some()
            && Some(tracereel_builder::summarise(&mut Summary::default(), batch).span)
                != frame.outline.map(|outline| outline.span)
        {
            return Err(Error::corrupt(format!(
                "chunk {} fails its checksum",
                frame.number
            )));
        }
        self.found.extend(header.report());
        self.found.extend(payload.report());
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
        self.found.extend(footer.report());
        self.offset += FOOTER_BYTES as u64;
        let checkpoint = self
            .summary()
            .checkpoint
            .filter(|_| self.summary().has_original());
        let is_listed = self.stored.as_ref().is_some_and(|stored| {
            stored.chunks == self.rebuilt.chunks && stored.summary.checkpoint == checkpoint
        });
        if self.is_whole && !is_listed {
            return Err(Error::corrupt("the index does not match the chunks").at(index_offset));
        }
        Ok(())
    }

    /// Reports the stretch from the offset to the next frame, and moves there.
    fn pass_over(&mut self, fault: Error) {
        let start = self.offset;
        // A frame that follows a gap may itself be sound, so it gets a second try.
        let frame = Frame::from_bytes(&Part::sealed(&self.bytes, start, FRAME_BYTES).bytes);
        let follows_gap =
            self.is_whole && frame.is_ok_and(|frame| start == 0 || frame.number > self.next_number);
        let resume = match self.is_done {
            true => None,
            false if follows_gap => Some(start),
            false => self.next_frame(start + 1),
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
