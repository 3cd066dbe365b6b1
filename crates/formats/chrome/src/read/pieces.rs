//! Cuts the input into pieces at what look like the ends of events.

use std::io::{self, Read};

use tracereel_model::Result;

use super::boundary;

/// Small enough to stay in cache between being read and being parsed.
pub const PIECE_BYTES: usize = 256 << 10;

/// How the input ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Whole,
    /// Its compressed stream stops in the middle.
    Cut,
}

/// What has been put at the start of a buffer.
pub struct ParsedPiece {
    pub length: usize,
    /// Only the last piece has this.
    pub end: Option<End>,
}

pub struct Pieces<R> {
    input: R,
    /// What followed the last cut.
    carry: Vec<u8>,
    end: Option<End>,
    /// Whether the last piece, or an error, has been handed out.
    is_done: bool,
}

impl<R: Read> Pieces<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            carry: Vec::new(),
            end: None,
            is_done: false,
        }
    }

    /// Reads ahead for the start of the input, which the first piece will still have.
    pub fn head(&mut self) -> Result<&[u8]> {
        let mut head = Vec::new();
        let length = self.fill(&mut head)?;
        head.truncate(length);
        self.carry = head;
        Ok(&self.carry)
    }

    /// Puts the carry and then fresh input in `buffer`, and tells how much that is.
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        buffer.resize(PIECE_BYTES, 0);
        let mut length = self.carry.len();
        buffer[..length].copy_from_slice(&self.carry);
        self.carry.clear();
        while length < PIECE_BYTES && self.end.is_none() {
            match self.input.read(&mut buffer[length..]) {
                Ok(0) => self.end = Some(End::Whole),
                Ok(count) => length += count,
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    self.end = Some(End::Cut);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(length)
    }

    /// Puts the next piece in `buffer`.
    pub fn next(&mut self, buffer: &mut Vec<u8>) -> Result<Option<ParsedPiece>> {
        if self.is_done {
            return Ok(None);
        }
        let filled = self.fill(buffer);
        self.is_done = filled.is_err() || self.end.is_some();
        let length = filled?;
        if self.end.is_some() {
            return Ok(Some(ParsedPiece {
                length,
                end: self.end,
            }));
        }
        let cut = boundary::last(&buffer[..length]).unwrap_or(length);
        self.carry.extend_from_slice(&buffer[cut..length]);
        Ok(Some(ParsedPiece {
            length: cut,
            end: None,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_end_with_an_event_and_add_up_to_the_input() {
        let json = r#"{"ph":"i","args":{}},"#.repeat(PIECE_BYTES / 8);
        let mut pieces = Pieces::new(json.as_bytes());
        assert_eq!(pieces.head().unwrap().len(), PIECE_BYTES);
        let mut buffer = Vec::new();
        let mut joined = Vec::new();
        while let Some(piece) = pieces.next(&mut buffer).unwrap() {
            joined.extend_from_slice(&buffer[..piece.length]);
            assert!(piece.end == Some(End::Whole) || joined.ends_with(b"}}"));
        }
        assert!(joined == json.as_bytes());
    }
}
