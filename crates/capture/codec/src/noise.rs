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

/// For each size below [`ESCAPE`], its least magnitude and how many raw bits follow.
const SIZES: [(u32, u8); 128] = {
    let mut sizes = [(0, 0); 128];
    let mut size = 0;
    while size < ESCAPE as u32 {
        sizes[size as usize] = if size < DIRECT as u32 {
            (size, 0)
        } else {
            ((4 | (size & 3)) << (size / 4 - 2), (size / 4 - 2) as u8)
        };
        size += 1;
    }
    sizes
};

pub trait Noise {
    /// Gives the true residual. `actual` is that residual when encoding, and ignored when decoding.
    fn code(&mut self, class: usize, actual: i64) -> i64;
}

pub struct NoiseWriter {
    tokens: [Vec<u8>; CLASSES],
    low_bits: Vec<u8>,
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
        let magnitude = (actual ^ (actual >> 63)) as u64;
        let size = if magnitude < 1 << 30 {
            // A float's exponent and first two fraction bits are the size, and need no slow bit scan.
            let rough = (f64::from(magnitude as i32).to_bits() >> 50).wrapping_sub(4 * 1023);
            let size = if magnitude < DIRECT { magnitude } else { rough };
            self.put_bits(magnitude, SIZES[size as usize % SIZES.len()].1.into());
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
            let (least, raw_bits) = SIZES[size as usize];
            u64::from(least) | self.take_bits(raw_bits.into())
        } else {
            self.take_bits(32) | self.take_bits(32) << 32
        };
        magnitude as i64 ^ -i64::from(token & 1)
    }
}
