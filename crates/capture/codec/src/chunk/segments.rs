//! Segments share tables and streams but no state, so threads can share a chunk.

use std::ops::Range;

use tracereel_model::bytes::{Cursor, put_varint};

use crate::noise::CLASSES;

// Where each stream is among a segment's. The residuals of each register follow the time streams.
pub const JITTER: usize = 0;
pub const ECHOES: usize = 1;
pub const FIRST_NOISE: usize = 2;
/// Jitter, echoes, raw bits and the tokens of each class.
pub const TIME_STREAMS: usize = FIRST_NOISE + 1 + CLASSES;

const MOST_SEGMENTS: u32 = 64;

/// One segment's part of each stream.
pub type Parts = Vec<Vec<u8>>;

/// Each segment learns its estimates afresh, so there are only as many as can pay for that.
pub fn count_for(rows: usize) -> usize {
    match rows {
        ..12_000 => 1,
        12_000..300_000 => 2,
        _ => 4,
    }
}

/// The rows of each segment.
pub fn ranges(rows: usize, count: usize) -> Vec<Range<usize>> {
    (0..count)
        .map(|index| rows * index / count..rows * (index + 1) / count)
        .collect()
}

/// Splits the first `count` items off `rest`.
pub fn take_front<'a, T>(rest: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    rest.split_off_mut(..count)
        .expect("the segments add up to the whole")
}

/// The segments' parts, end to end.
pub struct Joined {
    pub streams: Vec<Vec<u8>>,
    /// Those of the parts of every segment but the last.
    pub lengths: Vec<u8>,
}

pub fn join(segments: Vec<Parts>) -> Joined {
    let mut lengths = Vec::new();
    for part in segments[..segments.len() - 1].iter().flatten() {
        put_varint(&mut lengths, part.len() as u64);
    }
    let mut segments = segments.into_iter();
    let mut streams = segments.next().unwrap_or_default();
    for parts in segments {
        for (stream, part) in streams.iter_mut().zip(parts) {
            stream.extend(part);
        }
    }
    Joined { streams, lengths }
}

/// For each of `count` segments, its part of each stream.
pub fn split<'a>(streams: &'a [Vec<u8>], lengths: &[u8], count: u32) -> Option<Vec<Vec<&'a [u8]>>> {
    if !(1..=MOST_SEGMENTS).contains(&count) {
        return None;
    }
    let mut lengths = Cursor(lengths);
    let mut rests: Vec<_> = streams.iter().map(|bytes| Cursor(bytes)).collect();
    let mut segments = Vec::new();
    for _ in 1..count {
        let mut parts = Vec::with_capacity(rests.len());
        for rest in &mut rests {
            parts.push(rest.take(lengths.index()?)?);
        }
        segments.push(parts);
    }
    segments.push(rests.iter().map(|rest| rest.0).collect());
    Some(segments)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_parts_split_again() {
        let segments = vec![vec![vec![1, 2], vec![]], vec![vec![3], vec![4]]];
        let Joined { streams, lengths } = join(segments.clone());
        assert_eq!(split(&streams, &lengths, 2).unwrap(), segments);
        assert!(split(&streams, &lengths, 0).is_none());
        assert!(split(&streams, &[9, 0], 2).is_none());
    }
}
