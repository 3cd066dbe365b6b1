//! Compares short stretches of text without a call or a loop.

use wide::u8x32;

/// Text is compared in blocks of this size.
pub const BLOCK: usize = 32;

/// Whether two blocks start with the same `length` bytes.
#[inline(always)]
pub fn blocks_agree(expected: &[u8; BLOCK], found: &[u8; BLOCK], length: usize) -> bool {
    let same = u8x32::from_array(*expected)
        .simd_eq(u8x32::from_array(*found))
        .to_bitmask();
    (!u64::from(same)).trailing_zeros() as usize >= length
}

/// Whether the `length` bytes of `known` at `known_at` are in `text` at `at`.
#[inline(always)]
pub fn is_at(known: &[u8], known_at: usize, length: usize, text: &[u8], at: usize) -> bool {
    let block =
        |bytes: &'_ [u8], at: usize| <[u8; BLOCK]>::try_from(bytes.get(at..at + BLOCK)?).ok();
    match (block(known, known_at), block(text, at)) {
        (Some(expected), Some(found)) if length <= BLOCK => blocks_agree(&expected, &found, length),
        _ => text.get(at..at + length) == Some(&known[known_at..known_at + length]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_bytes_asked_for_are_compared() {
        let known = [b'a'; 3 * BLOCK];
        for length in 0..2 * BLOCK {
            let mut text = known;
            text[1 + length] = b'b';
            assert!(is_at(&known, 0, length, &text, 1));
            assert!(!is_at(&known, 0, length + 1, &text, 1));
        }
        assert!(!is_at(&known, 0, 2, b"a", 0));
    }
}
