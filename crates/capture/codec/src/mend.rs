//! Finds one flipped bit from the CRC-32 that it breaks.
//!
//! A CRC is linear, so the difference between the stored one and the one computed now depends only on
//! how far from the end the flipped bit is. No two bits of a chunk give the same difference.

use crate::frame::{CHECKSUM_BYTES, Frame};
use crate::streams;

/// CRC-32's polynomial, lowest power in the highest bit.
const POLYNOMIAL: u32 = 0xedb8_8320;

/// The place of a flipped bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flip {
    /// Its byte.
    pub byte: usize,
    /// Its place in that byte, from 0 for the lowest.
    pub bit: u8,
}

/// Bytes as they were written.
pub struct Mended {
    /// The bytes.
    pub bytes: Vec<u8>,
    /// What was wrong with them.
    pub flip: Flip,
}

impl Mended {
    fn new(damaged: &[u8], position: usize) -> Self {
        let flip = Flip {
            byte: position / 8,
            bit: (position % 8) as u8,
        };
        let mut bytes = damaged.to_vec();
        bytes[flip.byte] ^= 1 << flip.bit;
        Self { bytes, flip }
    }
}

/// The position of the one bit whose flip would give `body` this checksum.
fn flipped_position(body: &[u8], checksum: u32) -> Option<usize> {
    let difference = crc32fast::hash(body) ^ checksum;
    // What flipping the bit at `position` does to the checksum. Each step back is one more round of the CRC.
    let mut effect = 1;
    for position in (0..8 * body.len()).rev() {
        effect = if effect & 1 == 1 {
            (effect >> 1) ^ POLYNOMIAL
        } else {
            effect >> 1
        };
        if effect == difference {
            return Some(position);
        }
    }
    None
}

/// Mends a header or footer, which ends in its own checksum. `None` unless exactly one bit is wrong.
pub fn sealed(bytes: &[u8]) -> Option<Mended> {
    let (body, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>()?;
    let checksum = u32::from_le_bytes(*checksum);
    let difference = crc32fast::hash(body) ^ checksum;
    let position = if difference.is_power_of_two() {
        // The flipped bit is in the checksum itself.
        8 * body.len() + difference.trailing_zeros() as usize
    } else {
        flipped_position(body, checksum)?
    };
    Some(Mended::new(bytes, position))
}

/// Mends the payload of `frame` at the start of `bytes`. `None` unless exactly one bit is wrong.
pub fn payload(frame: &Frame, bytes: &[u8]) -> Option<Mended> {
    let payload = bytes.get(..frame.payload_bytes)?;
    let mended = Mended::new(payload, flipped_position(payload, frame.payload_checksum)?);
    // In a megabyte, one in 500 cases of worse damage looks to a CRC like a flipped bit.
    streams::agrees_with_its_hash(&mended.bytes).then_some(mended)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::streams::Texture;

    #[test]
    fn any_one_bit_of_a_footer_is_mended() {
        let footer = crate::frame::footer(1234);
        assert!(sealed(&footer).is_none());
        for position in 0..8 * footer.len() {
            let mut damaged = footer.clone();
            damaged[position / 8] ^= 1 << (position % 8);
            assert_eq!(sealed(&damaged).unwrap().bytes, footer);
        }
    }

    #[test]
    fn worse_damage_that_a_crc_takes_for_one_bit_is_not_mended() {
        let noise: Vec<u8> = (0..2000u32)
            .map(|index| (index.wrapping_mul(0x9e37_79b1) >> 24) as u8)
            .collect();
        let mut bytes = streams::join(&[(&noise, Texture::Noise)]).unwrap();
        let frame = Frame::new(None, 0, &bytes);
        // A multiple of the polynomial, which the checksum cannot see, and one bit more.
        let invisible = (u64::from(POLYNOMIAL) << 1 | 1).to_le_bytes();
        for (byte, change) in bytes[500..].iter_mut().zip(invisible) {
            *byte ^= change;
        }
        bytes[900] ^= 4;
        assert_eq!(
            flipped_position(&bytes, frame.payload_checksum),
            Some(8 * 900 + 2)
        );
        assert!(payload(&frame, &bytes).is_none());
    }
}
