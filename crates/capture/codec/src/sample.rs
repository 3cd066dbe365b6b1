//! The rows on which the encoder tries its choices out.

use std::ops::Range;

/// Rows in a row, so that each is seen after its true neighbours.
const STRETCH_ROWS: usize = 128;
/// A batch of middling size is sampled in this many places.
const STRETCHES: usize = 16;
/// Odd, so that the stretches do not keep meeting the same part of a loop.
const LONGEST_STRIDE: usize = 12 * STRETCH_ROWS + 1;

/// Stretches that cover a small batch and about a twelfth of a large one.
pub fn stretches(rows: usize) -> impl Iterator<Item = Range<usize>> {
    let stride = (rows / STRETCHES).clamp(STRETCH_ROWS, LONGEST_STRIDE);
    (0..rows)
        .step_by(stride)
        .map(move |start| start..rows.min(start + STRETCH_ROWS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_batch_is_covered_and_a_large_one_sampled() {
        assert!(stretches(1000).flatten().eq(0..1000));
        assert!((8_000..9_000).contains(&stretches(100_000).flatten().count()));
    }
}
