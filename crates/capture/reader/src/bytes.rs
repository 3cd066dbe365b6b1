//! The bytes of a whole capture, and the frames in them.

use std::fs::File;
use std::ops::Deref;

use memmap2::Mmap;
use tracereel_codec::frame::{FRAME_BYTES, Frame};
use tracereel_model::Result;

/// A whole capture, mapped or in memory.
pub enum Bytes {
    Mapped(Mmap),
    Owned(Vec<u8>),
}

/// A frame and its payload, both of which have passed their checksums.
pub struct CheckedFrame<'a> {
    pub frame: Frame,
    pub payload: &'a [u8],
}

impl Bytes {
    pub fn map(file: &File) -> Result<Self> {
        #[allow(unsafe_code)]
        // SAFETY: the mapping is read-only, and captures are replaced by renaming, never rewritten in
        // place. If another program changes one regardless, checksums and bounds checks catch it.
        Ok(Self::Mapped(unsafe { Mmap::map(file) }?))
    }

    pub fn frame_at(&self, offset: u64) -> Result<CheckedFrame<'_>> {
        let rest = usize::try_from(offset)
            .ok()
            .and_then(|offset| self.get(offset..))
            .unwrap_or_default();
        let frame = Frame::from_bytes(rest).map_err(|error| error.at(offset))?;
        let payload = frame
            .checked_payload(&rest[FRAME_BYTES..])
            .map_err(|error| error.at(offset))?;
        Ok(CheckedFrame { frame, payload })
    }

    /// Lets the pages of a chunk that has been decoded go, so that resident memory does not grow with the file.
    pub fn release(&self, offset: u64, length: usize) {
        #[cfg(unix)]
        if let Self::Mapped(map) = self {
            #[allow(unsafe_code)]
            // SAFETY: pages of a read-only file mapping come back with the same contents when next read.
            let _ = unsafe {
                map.unchecked_advise_range(
                    memmap2::UncheckedAdvice::DontNeed,
                    offset as usize,
                    length,
                )
            };
        }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Owned(bytes) => bytes,
        }
    }
}
