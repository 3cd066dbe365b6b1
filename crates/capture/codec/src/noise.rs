//! Timing noise: residuals that are seldom zero and never repeat.
//!
//! Each becomes a one-byte token (sign and rough size) and raw low bits. Tokens go to one of several
//! streams by how large the residual was expected to be, so that zstd's entropy coder sees one
//! distribution at a time.

/// How many token streams there are.
pub const CLASSES: usize = 64;

/// Magnitudes below this are their own token.
const DIRECT: u64 = 16;
/// The token of a magnitude that is written as 64 raw bits.
const ESCAPE: u64 = 120;

/// The least magnitude that has no size below [`ESCAPE`].
const LEAST_ESCAPED: u64 = 1 << 30;

/// The magnitudes that share a size.
#[derive(Clone, Copy)]
struct Size {
    least: u32,
    /// How many raw bits tell them apart.
    raw_bits: u8,
}

/// Each size below [`ESCAPE`]: four to a power of two. The table is as long as a token's seven bits can reach.
const SIZES: [Size; 128] = {
    let mut sizes = [Size {
        least: 0,
        raw_bits: 0,
    }; 128];
    let mut size = 0;
    while size < ESCAPE as u32 {
        sizes[size as usize] = if size < DIRECT as u32 {
            Size {
                least: size,
                raw_bits: 0,
            }
        } else {
            let raw_bits = size / 4 - 2;
            Size {
                least: (4 | (size & 3)) << raw_bits,
                raw_bits: raw_bits as u8,
            }
        };
        size += 1;
    }
    sizes
};

/// A stream of noise, in either direction.
pub trait Noise {
    /// Gives the true residual. `actual` is that residual when encoding, and ignored when decoding.
    fn code(&mut self, class: usize, actual: i64) -> i64;
}

pub struct NoiseWriter {
    tokens: [Vec<u8>; CLASSES],
    low_bits: Vec<u8>,
    /// Raw bits that do not yet fill a word.
    pending: u64,
    pending_bits: u32,
}

impl NoiseWriter {
    pub fn new() -> Self {
        Self {
            tokens: [const { Vec::new() }; CLASSES],
            low_bits: Vec::new(),
            pending: 0,
            pending_bits: 0,
        }
    }

    /// The raw bits, then the tokens of each class.
    pub fn into_streams(mut self) -> impl Iterator<Item = Vec<u8>> {
        self.low_bits
            .extend(&self.pending.to_le_bytes()[..self.pending_bits.div_ceil(8) as usize]);
        [self.low_bits].into_iter().chain(self.tokens)
    }

    #[inline(always)]
    fn put_bits(&mut self, value: u64, count: u32) {
        self.pending |= (value & ((1 << count) - 1)) << self.pending_bits;
        self.pending_bits += count;
        if self.pending_bits >= 32 {
            self.low_bits
                .extend_from_slice(&(self.pending as u32).to_le_bytes());
            self.pending >>= 32;
            self.pending_bits -= 32;
        }
    }
}

impl Noise for NoiseWriter {
    #[inline(always)]
    fn code(&mut self, class: usize, actual: i64) -> i64 {
        // A negative residual is complemented rather than negated, so that every one has a magnitude.
        let magnitude = (actual ^ (actual >> 63)) as u64;
        let size = if magnitude < LEAST_ESCAPED {
            // A float's exponent and first two fraction bits are the size, and need no slow bit scan.
            let rough = (f64::from(magnitude as i32).to_bits() >> 50).wrapping_sub(4 * 1023);
            let size = if magnitude < DIRECT { magnitude } else { rough };
            let raw_bits = SIZES[size as usize % SIZES.len()].raw_bits;
            self.put_bits(magnitude, raw_bits.into());
            size
        } else {
            self.put_bits(magnitude, 32);
            self.put_bits(magnitude >> 32, 32);
            ESCAPE
        };
        self.tokens[class % CLASSES].push((size << 1) as u8 | u8::from(actual < 0));
        actual
    }
}

pub struct NoiseReader<'a> {
    tokens: [std::slice::Iter<'a, u8>; CLASSES],
    low_bits: &'a [u8],
    /// How many raw bits have been taken.
    position: usize,
}

impl<'a> NoiseReader<'a> {
    /// Reads what [`NoiseWriter::into_streams`] gave.
    pub fn new(streams: &[&'a [u8]]) -> Self {
        Self {
            tokens: std::array::from_fn(|class| streams[class + 1].iter()),
            low_bits: streams[0],
            position: 0,
        }
    }

    #[inline(always)]
    fn take_bits(&mut self, count: u32) -> u64 {
        let rest = self.low_bits.get(self.position / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => rest
                .iter()
                .rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let value = (word >> (self.position % 8)) & ((1 << count) - 1);
        self.position += count as usize;
        value
    }
}

impl Noise for NoiseReader<'_> {
    #[inline(always)]
    fn code(&mut self, class: usize, _: i64) -> i64 {
        let token = self.tokens[class % CLASSES].next().copied().unwrap_or(0);
        let size = u64::from(token >> 1);
        let magnitude = if size < ESCAPE {
            let Size { least, raw_bits } = SIZES[size as usize];
            u64::from(least) | self.take_bits(raw_bits.into())
        } else {
            self.take_bits(32) | self.take_bits(32) << 32
        };
        magnitude as i64 ^ -i64::from(token & 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn residuals_on_both_sides_of_each_power_of_two_come_back() {
        let powers = (0..64).map(|bits| 1i64 << bits);
        let residuals: Vec<i64> = powers
            .flat_map(|power| [power, !power, power.wrapping_sub(1)])
            .collect();
        let mut writer = NoiseWriter::new();
        for (index, &residual) in residuals.iter().enumerate() {
            writer.code(index % 5, residual);
        }
        let streams: Vec<_> = writer.into_streams().collect();
        let streams: Vec<_> = streams.iter().map(Vec::as_slice).collect();
        let mut reader = NoiseReader::new(&streams);
        for (index, &residual) in residuals.iter().enumerate() {
            assert_eq!(reader.code(index % 5, 0), residual);
        }
    }
}
