//! Variable-length integers and a bounds-checked cursor, for the formats built on the model.

use crate::{Error, Result};

/// Maps small negative and positive numbers to small unsigned ones: 0, -1, 1, -2 to 0, 1, 2, 3.
#[inline]
pub fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

/// The inverse of [`zigzag`].
#[inline]
pub fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

/// The greatest common divisor. That of 0 and `b` is `b`.
pub fn gcd(a: u64, b: u64) -> u64 {
    if a == 0 { b } else { gcd(b % a, a) }
}

/// Appends `value` in LEB128 form.
#[inline]
pub fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Appends `bytes` after their length.
#[inline]
pub fn put_counted(out: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// Reads from the front of a slice. Every method gives `None` where the slice ends too soon.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    /// Whether everything has been read.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The next byte.
    #[inline]
    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// The next `count` bytes.
    #[inline]
    pub fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// The next `N` bytes.
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    /// The next LEB128 number.
    #[inline]
    pub fn varint(&mut self) -> Option<u64> {
        let mut byte = self.byte()?;
        let mut value = u64::from(byte & 0x7f);
        let mut shift = 7;
        while byte >= 0x80 {
            byte = self.byte()?;
            value |= u64::from(byte & 0x7f).checked_shl(shift)?;
            shift += 7;
        }
        Some(value)
    }

    /// The next LEB128 number, as a count or position.
    #[inline]
    pub fn index(&mut self) -> Option<usize> {
        self.varint()?.try_into().ok()
    }

    /// What [`put_counted`] wrote.
    #[inline]
    pub fn counted(&mut self) -> Option<&'a [u8]> {
        let count = self.index()?;
        self.take(count)
    }
}

/// Turns a failed read of a capture's contents into an error.
pub trait OrMalformed<T> {
    /// The value, or an error that names the malformed `part`.
    fn or_malformed(self, part: &str) -> Result<T>;
}

impl<T> OrMalformed<T> for Option<T> {
    #[inline]
    fn or_malformed(self, part: &str) -> Result<T> {
        self.ok_or_else(|| Error::corrupt(format!("malformed {part}")))
    }
}
