//! What lets one loop serve both directions.
//!
//! A model walks the events and predicts each number. When encoding it knows the number and the
//! channel stores the difference; when decoding, the channel supplies it. Either way the model
//! goes on with the true number, so the two directions cannot drift apart.

use tracereel_model::bytes::{Cursor, put_varint, unzigzag, zigzag};

/// In place of a residual: a count follows, of zeros. A count of 0 stands for the one residual that has no code.
const RUN: u64 = 1;
/// Fewer zeros than this are written one by one, as in noise, where runs would only blur the statistics.
const SHORTEST_RUN: u64 = 4;

/// A column that the encoder reads and the decoder fills.
pub trait Column {
    fn get(&self, index: usize) -> i64;
    fn set(&mut self, index: usize, value: i64);
}

impl Column for &[i64] {
    #[inline(always)]
    fn get(&self, index: usize) -> i64 {
        self[index]
    }

    #[inline(always)]
    fn set(&mut self, _: usize, _: i64) {}
}

impl Column for &mut [i64] {
    #[inline(always)]
    fn get(&self, index: usize) -> i64 {
        self[index]
    }

    #[inline(always)]
    fn set(&mut self, index: usize, value: i64) {
        self[index] = value;
    }
}

/// A stream of residuals that are mostly zero: a varint each, or [`RUN`] and a count for many zeros.
pub trait Residuals {
    const ENCODING: bool;

    /// Gives the true number. `actual` is that number when encoding, and ignored when decoding.
    fn code(&mut self, actual: i64, predicted: i64) -> i64;
}

#[derive(Clone, Default)]
pub struct ResidualWriter {
    bytes: Vec<u8>,
    zeros: u64,
}

impl ResidualWriter {
    /// The stream. Zeros at the end are implied.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    #[inline(never)]
    fn put(&mut self, residual: i64) {
        let zeros = std::mem::take(&mut self.zeros);
        if zeros < SHORTEST_RUN {
            for _ in 0..zeros {
                self.bytes.push(0);
            }
        } else {
            put_varint(&mut self.bytes, RUN);
            put_varint(&mut self.bytes, zeros);
        }
        match zigzag(residual).checked_add(RUN) {
            Some(code) => put_varint(&mut self.bytes, code),
            None => self.bytes.extend([RUN as u8, 0]),
        }
    }
}

impl Residuals for ResidualWriter {
    const ENCODING: bool = true;

    #[inline(always)]
    fn code(&mut self, actual: i64, predicted: i64) -> i64 {
        if actual == predicted {
            self.zeros += 1;
        } else {
            self.put(actual.wrapping_sub(predicted));
        }
        actual
    }
}

pub struct ResidualReader<'a> {
    bytes: Cursor<'a>,
    zeros: u64,
}

impl<'a> ResidualReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes: Cursor(bytes),
            zeros: 0,
        }
    }

    #[inline(never)]
    fn take(&mut self) -> i64 {
        // Past its end, a stream reads as an endless run of zeros.
        let code = self.bytes.varint().unwrap_or(RUN);
        if code != RUN {
            return unzigzag(code.saturating_sub(RUN));
        }
        let zeros = self.bytes.varint().unwrap_or(u64::MAX);
        if zeros == 0 {
            return i64::MIN;
        }
        self.zeros = zeros - 1;
        0
    }
}

impl Residuals for ResidualReader<'_> {
    const ENCODING: bool = false;

    #[inline(always)]
    fn code(&mut self, _: i64, predicted: i64) -> i64 {
        if self.zeros > 0 {
            self.zeros -= 1;
            return predicted;
        }
        predicted.wrapping_add(self.take())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(residuals: &[i64]) -> Vec<u8> {
        let mut writer = ResidualWriter::default();
        for &residual in residuals {
            writer.code(residual, 0);
        }
        writer.into_bytes()
    }

    #[test]
    fn many_zeros_are_a_run_and_the_last_are_implied() {
        assert_eq!(encode(&[0, 1, 0, 0, 0, 0, -1, 0, 0]), [0, 3, 1, 4, 2]);
    }

    #[test]
    fn extreme_residuals_come_back() {
        let residuals = [i64::MIN, 0, 0, 0, 0, 0, i64::MAX, -1, 0];
        let bytes = encode(&residuals);
        let mut reader = ResidualReader::new(&bytes);
        assert_eq!(residuals.map(|_| reader.code(0, 0)), residuals);
    }
}
