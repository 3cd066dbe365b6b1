//! The values that one register has held, so that an address can be named by how long ago it was seen.

use crate::channel::Residuals;

const HASH_BITS: u32 = 14;
/// 2^64 over the golden ratio, which spreads aligned addresses over the top bits.
const HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Default)]
pub struct History {
    values: Vec<i64>,
    /// By hash, 1 plus a position in `values`. Used only when encoding.
    latest: Vec<u32>,
}

impl History {
    /// How many values ago `value` was pushed, or 0. It must be pushed next.
    fn distance(&mut self, value: i64) -> usize {
        self.latest.resize(1 << HASH_BITS, 0);
        let hash = ((value as u64).wrapping_mul(HASH_MULTIPLIER) >> (64 - HASH_BITS)) as usize;
        let seen = self.latest[hash] as usize;
        self.latest[hash] = self.values.len() as u32 + 1;
        if seen > 0 && self.values[seen - 1] == value {
            self.values.len() + 1 - seen
        } else {
            0
        }
    }

    /// Adds `value`, and tells whether it could have been recalled.
    pub fn observe(&mut self, value: i64) -> bool {
        let distance = self.distance(value);
        self.values.push(value);
        distance > 0
    }

    /// Codes a value by its distance, or if it is new, against the register's `last`.
    #[inline(never)]
    pub fn code<R: Residuals>(&mut self, actual: i64, last: i64, stream: &mut R) -> i64 {
        let distance = if R::ENCODING {
            self.distance(actual)
        } else {
            0
        };
        let distance = stream.code(distance as i64, -1) as usize;
        let position = self.values.len().wrapping_sub(distance);
        let value = match self.values.get(position) {
            Some(&value) => value,
            None => stream.code(actual, last),
        };
        self.values.push(value);
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_recalled_once_it_has_been_seen() {
        let mut history = History::default();
        assert_eq!(
            [512, 1024, 512].map(|value| history.observe(value)),
            [false, false, true]
        );
        assert_eq!(history.distance(1024), 2);
    }
}
