//! The container.
//!
//! ```text
//! file    = header (16) | chunk frame ... | index frame | footer (16)
//! header  = magic (8) | version u16 | 0 u16 | crc u32
//! frame   = marker (4) | type u16 | contents u16 | number u32 | events u32 | start i64 | end i64
//!           | payload length u64 | payload crc u32 | crc u32 | payload
//! footer  = index offset u64 | "reel" | crc u32
//! ```

use tracereel_model::bytes::Cursor;
use tracereel_model::{ChunkOutline, Error, ErrorKind, Result, Span};

use crate::streams;

/// The first bytes of every capture. Like PNG's, they do not survive a text-mode copy.
pub const MAGIC: [u8; 8] = *b"\x89REEL\r\n\x1a";
/// The format version that this build writes.
pub const VERSION: u16 = 1;
/// The first bytes of every frame, by which recovery finds the next one.
pub const MARKER: [u8; 4] = *b"\xf7RL\x8e";
/// The size of the file header.
pub const HEADER_BYTES: usize = 16;
/// The size of a frame before its payload.
pub const FRAME_BYTES: usize = 48;
/// The size of the footer.
pub const FOOTER_BYTES: usize = 16;

/// The size of the CRC-32 that ends a header or the footer.
pub(crate) const CHECKSUM_BYTES: usize = 4;

const CHUNK: u16 = 1;
const INDEX: u16 = 2;
const FOOTER_MAGIC: &[u8; 4] = b"reel";

/// `parts` end to end, and their checksum.
fn sealed(parts: &[&[u8]]) -> Vec<u8> {
    let mut bytes = parts.concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// The body of the first `length` bytes, once it has passed the checksum that ends them.
fn unseal<'a>(bytes: &'a [u8], length: usize, what: &str) -> Result<Cursor<'a>> {
    let sealed = bytes.get(..length).ok_or(ErrorKind::Truncated)?;
    let (body, checksum) = sealed.split_at(length - CHECKSUM_BYTES);
    if crc32fast::hash(body).to_le_bytes() != checksum {
        return Err(Error::corrupt(format!("{what} fails its checksum")));
    }
    Ok(Cursor(body))
}

fn field<const N: usize>(body: &mut Cursor<'_>) -> [u8; N] {
    body.array()
        .expect("the length was checked with the checksum")
}

/// The file header.
pub fn header() -> Vec<u8> {
    sealed(&[&MAGIC, &VERSION.to_le_bytes(), &[0; 2]])
}

/// Whether a file that starts with `bytes` is meant to be a capture, though it may be damaged or cut.
pub fn looks_like_capture(bytes: &[u8]) -> bool {
    let wrong = bytes
        .iter()
        .zip(MAGIC)
        .filter(|&(&found, magic)| found != magic)
        .count();
    // One wrong byte is forgiven, but only if all of the magic is there to judge by.
    let forgiven = if bytes.len() >= MAGIC.len() { 1 } else { 0 };
    !bytes.is_empty() && wrong <= forgiven
}

/// Checks the file header at the start of `bytes`.
pub fn check_header(bytes: &[u8]) -> Result<()> {
    if !looks_like_capture(bytes) {
        return Err(Error::invalid("not a tracereel capture"));
    }
    let mut body = unseal(bytes, HEADER_BYTES, "the file header").map_err(|error| error.at(0))?;
    let _magic: [u8; 8] = field(&mut body);
    let found = u16::from_le_bytes(field(&mut body));
    if found > VERSION {
        let too_new = ErrorKind::TooNew {
            found,
            supported: VERSION,
        };
        return Err(Error::from(too_new).at(MAGIC.len() as u64));
    }
    Ok(())
}

/// The footer of a file whose index frame starts at `index_offset`.
pub fn footer(index_offset: u64) -> Vec<u8> {
    sealed(&[&index_offset.to_le_bytes(), FOOTER_MAGIC])
}

/// The index offset in the footer at the start of `bytes`.
pub fn read_footer(bytes: &[u8]) -> Result<u64> {
    let mut body = unseal(bytes, FOOTER_BYTES, "the footer")?;
    Ok(u64::from_le_bytes(field(&mut body)))
}

/// What precedes a payload.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// What the chunk holds, or `None` for the index.
    pub outline: Option<ChunkOutline>,
    /// How many chunks precede it.
    pub number: u32,
    /// The size of the payload.
    pub payload_bytes: usize,
    pub(crate) payload_checksum: u32,
}

impl Frame {
    /// The frame for a payload.
    pub fn new(outline: Option<ChunkOutline>, number: u32, payload: &[u8]) -> Self {
        Self {
            outline,
            number,
            payload_bytes: payload.len(),
            payload_checksum: crc32fast::hash(payload),
        }
    }

    /// Its bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let outline = self.outline.unwrap_or_default();
        let frame_type = if self.outline.is_some() { CHUNK } else { INDEX };
        sealed(&[
            &MARKER,
            &frame_type.to_le_bytes(),
            &outline.contents.to_le_bytes(),
            &self.number.to_le_bytes(),
            &outline.events.to_le_bytes(),
            &outline.span.start_ns.to_le_bytes(),
            &outline.span.end_ns.to_le_bytes(),
            &(self.payload_bytes as u64).to_le_bytes(),
            &self.payload_checksum.to_le_bytes(),
        ])
    }

    /// Reads and checks the frame at the start of `bytes`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let body = &mut unseal(bytes, FRAME_BYTES, "a frame header")?;
        let marker = field(body);
        let frame_type = u16::from_le_bytes(field(body));
        let contents = u16::from_le_bytes(field(body));
        let number = u32::from_le_bytes(field(body));
        let events = u32::from_le_bytes(field(body));
        let start_ns = i64::from_le_bytes(field(body));
        let end_ns = i64::from_le_bytes(field(body));
        let payload_bytes = u64::from_le_bytes(field(body));
        let payload_checksum = u32::from_le_bytes(field(body));
        if marker != MARKER || !matches!(frame_type, CHUNK | INDEX) {
            return Err(Error::corrupt("a frame of unknown type"));
        }
        streams::check_size(payload_bytes.try_into().unwrap_or(usize::MAX))?;
        Ok(Self {
            outline: (frame_type == CHUNK).then_some(ChunkOutline {
                events,
                span: Span { start_ns, end_ns },
                contents,
            }),
            number,
            payload_bytes: payload_bytes as usize,
            payload_checksum,
        })
    }

    /// The payload at the start of `bytes`, once it has passed its checksum.
    pub fn checked_payload<'a>(&self, bytes: &'a [u8]) -> Result<&'a [u8]> {
        let payload = bytes
            .get(..self.payload_bytes)
            .ok_or(ErrorKind::Truncated)?;
        if crc32fast::hash(payload) == self.payload_checksum {
            return Ok(payload);
        }
        let what = match self.outline {
            Some(_) => format!("chunk {}", self.number),
            None => "the index".to_owned(),
        };
        Err(Error::corrupt(format!("{what} fails its checksum")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_comes_back_and_guards_its_payload() {
        let outline = ChunkOutline {
            events: 7,
            span: Span {
                start_ns: -1,
                end_ns: 9,
            },
            contents: 2,
        };
        let bytes = Frame::new(Some(outline), 3, b"payload").to_bytes();
        assert_eq!(bytes.len(), FRAME_BYTES);
        let frame = Frame::from_bytes(&bytes).unwrap();
        assert_eq!(frame.outline, Some(outline));
        assert_eq!(
            frame.checked_payload(b"payload and more").unwrap(),
            b"payload"
        );
        let error = frame.checked_payload(b"Payload").unwrap_err();
        assert!(error.to_string().contains("chunk 3 fails its checksum"));
    }

    #[test]
    fn one_wrong_byte_of_a_whole_magic_is_forgiven() {
        assert!(looks_like_capture(b"\x89RE"));
        assert!(looks_like_capture(b"?REEL\r\n\x1a"));
        assert!(!looks_like_capture(b"?RE"));
        assert!(!looks_like_capture(b""));
    }
}
