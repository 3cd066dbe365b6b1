//! A stretch of a capture under one checksum, with any flipped bit mended.

use std::borrow::Cow;

use tracereel_codec::frame::Frame;
use tracereel_codec::mend::{self, Flip, Mended};
use tracereel_model::{Error, ErrorKind, Result};

/// A header, a payload or the footer.
pub struct Part<'a> {
    pub bytes: Cow<'a, [u8]>,
    pub offset: u64,
    flip: Option<Flip>,
}

impl<'a> Part<'a> {
    fn as_found(bytes: &'a [u8], offset: u64) -> Self {
        Self {
            bytes: bytes.into(),
            offset,
            flip: None,
        }
    }

    fn mended(mended: Mended, offset: u64) -> Self {
        Self {
            bytes: mended.bytes.into(),
            offset,
            flip: Some(mended.flip),
        }
    }

    /// The header or footer at `offset`, as far as the file has it. The caller checks it.
    pub fn sealed(file: &'a [u8], offset: u64, length: usize) -> Self {
        let rest = file.get(offset as usize..).unwrap_or_default();
        let Some(bytes) = rest.get(..length) else {
            return Self::as_found(rest, offset);
        };
        match mend::sealed(bytes) {
            Some(mended) => Self::mended(mended, offset),
            None => Self::as_found(bytes, offset),
        }
    }

    /// The payload of `frame` at `offset`, if it passes its checksum or can be made to.
    pub fn payload(file: &'a [u8], offset: u64, frame: &Frame) -> Result<Self> {
        let rest = &file[offset as usize..];
        match frame.checked_payload(rest) {
            Ok(bytes) => Ok(Self::as_found(bytes, offset)),
            Err(error) => {
                let mended = mend::payload(frame, rest).ok_or(error)?;
                Ok(Self::mended(mended, offset))
            }
        }
    }

    /// Where its flipped bit was in the file, if it had one.
    pub fn fault(&self) -> Option<Error> {
        let Flip { byte, bit } = self.flip?;
        Some(Error::from(ErrorKind::FlippedBit { bit }).at(self.offset + byte as u64))
    }
}

#[cfg(test)]
mod tests {
    use tracereel_codec::frame::{self, FOOTER_BYTES};

    use super::*;

    #[test]
    fn a_flipped_bit_is_mended_and_placed_in_the_file() {
        let mut file = [vec![0; 100], frame::footer(7)].concat();
        assert!(Part::sealed(&file, 100, FOOTER_BYTES).fault().is_none());
        file[103] ^= 2;
        let part = Part::sealed(&file, 100, FOOTER_BYTES);
        assert_eq!(part.bytes, frame::footer(7));
        assert_eq!(part.fault().unwrap().offset, Some(103));
    }
}
