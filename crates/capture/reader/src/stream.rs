//! Reads a capture from front to back, without seeking.

use std::io::Read;

use tracereel_codec::decode_chunk;
use tracereel_codec::frame::{self, FOOTER_BYTES, FRAME_BYTES, Frame, HEADER_BYTES};
use tracereel_model::{Batch, ChunkOutline, Error, Result, Source, Span};

/// Reads a capture from front to back, from anything that can be read.
///
/// It is an iterator of batches. A capture that is cut short ends with an error, never quietly.
pub struct StreamReader<R> {
    input: R,
    buffer: Vec<u8>,
    offset: u64,
    /// How many frames have been read.
    chunks: u32,
    span: Option<Span>,
    is_done: bool,
}

impl<R: Read> StreamReader<R> {
    /// Reads and checks the file header.
    pub fn new(input: R) -> Result<Self> {
        let mut reader = Self {
            input,
            buffer: Vec::new(),
            offset: 0,
            chunks: 0,
            span: None,
            is_done: false,
        };
        frame::check_header(reader.read(HEADER_BYTES)?)?;
        Ok(reader)
    }

    /// Skips, without decoding them, the chunks that have no events within `span`.
    #[must_use]
    pub fn within(self, span: Span) -> Self {
        Self {
            span: Some(span),
            ..self
        }
    }

    /// Up to `count` bytes; fewer at the end of the input.
    fn read(&mut self, count: usize) -> Result<&[u8]> {
        self.buffer.clear();
        let mut limited = self.input.by_ref().take(count as u64);
        self.offset += limited.read_to_end(&mut self.buffer)? as u64;
        Ok(&self.buffer)
    }

    /// Leaves the next chunk's payload in the buffer. After the last, checks the index and the footer.
    fn read_frame(&mut self) -> Result<Option<ChunkOutline>> {
        let start = self.offset;
        let frame = Frame::from_bytes(self.read(FRAME_BYTES)?)?;
        frame.checked_payload(self.read(frame.payload_bytes)?)?;
        if frame.number != self.chunks {
            return Err(Error::corrupt(format!("chunk {} is missing", self.chunks)));
        }
        self.chunks += 1;
        if frame.outline.is_none() {
            let footer_offset = self.offset;
            self.read_footer(start)
                .map_err(|error| error.at(footer_offset))?;
        }
        Ok(frame.outline)
    }

    fn read_footer(&mut self, index_offset: u64) -> Result<()> {
        // One byte more shows whether the input ends there.
        let rest = self.read(FOOTER_BYTES + 1)?;
        if frame::read_footer(rest)? != index_offset || rest.len() > FOOTER_BYTES {
            return Err(Error::corrupt("other bytes follow the index"));
        }
        Ok(())
    }

    fn read_batch(&mut self) -> Result<Option<Batch>> {
        loop {
            let start = self.offset;
            let Some(outline) = self.read_frame().map_err(|error| error.at(start))? else {
                return Ok(None);
            };
            if self.span.is_none_or(|span| span.touches(outline.span)) {
                return decode_chunk(&self.buffer, outline.events)
                    .map(Some)
                    .map_err(|error| error.at(start));
            }
        }
    }

    /// Why a capture whose index could not be read is not whole.
    pub(crate) fn first_fault(self) -> Error {
        // No chunk is within no time, so all are checked and none is decoded.
        self.within(Span::NONE)
            .find_map(Result::err)
            .unwrap_or_else(|| Error::corrupt("malformed index"))
    }
}

impl<R: Read> Iterator for StreamReader<R> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        if self.is_done {
            return None;
        }
        let next = self.read_batch().transpose();
        self.is_done = !matches!(next, Some(Ok(_)));
        next
    }
}

impl<R: Read + Send> Source for StreamReader<R> {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        self.next().transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::two_chunks;

    #[test]
    fn a_byte_after_the_footer_is_one_error_after_every_batch() {
        let mut bytes = two_chunks();
        let footer_offset = (bytes.len() - FOOTER_BYTES) as u64;
        bytes.push(0);
        let results: Vec<_> = StreamReader::new(&*bytes).unwrap().collect();
        let [Ok(_), Ok(_), Err(error)] = &results[..] else {
            panic!("{results:?}")
        };
        assert_eq!(error.offset, Some(footer_offset));
    }
}
