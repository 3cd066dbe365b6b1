//! A payload: byte streams, each compressed on its own so that it gets its own statistics.
//!
//! ```text
//! payload = count | length of each stream | zstd frame of all short streams | zstd frame of each other | hash
//! ```
//! Numbers are varints, and each zstd frame follows its length. The hash is the XXH3 of all before it.

use rayon::prelude::*;
use tracereel_model::bytes::{Cursor, OrMalformed, put_counted, put_varint};
use tracereel_model::{Result, limits};
use twox_hash::XxHash3_64;

pub use crate::compression::Texture;
use crate::compression::{compress, decompress};

/// Streams shorter than this share one zstd frame, since they could not pay for their own tables.
const SHORT_STREAM_BYTES: usize = 400;
const MOST_STREAMS: usize = 1 << 20;

/// A stream to be compressed.
pub type Stream<'a> = (&'a [u8], Texture);

fn check_count(streams: usize) -> Result<()> {
    limits::check("the number of streams in a chunk", streams, MOST_STREAMS)
}

/// Checks the size of a payload, or of its streams together.
pub(crate) fn check_size(bytes: usize) -> Result<()> {
    limits::check("a chunk's size in bytes", bytes, limits::CHUNK_BYTES)
}

/// Compresses `streams` into a payload.
pub fn join(streams: &[Stream<'_>]) -> Result<Vec<u8>> {
    check_count(streams.len())?;
    check_size(streams.iter().map(|(bytes, _)| bytes.len()).sum())?;
    let mut payload = Vec::new();
    put_varint(&mut payload, streams.len() as u64);
    let mut short = Vec::new();
    let mut long = Vec::new();
    // The short streams share the highest level that any stream asks for.
    let mut highest_level = None;
    for &(bytes, texture) in streams {
        put_varint(&mut payload, bytes.len() as u64);
        if bytes.len() < SHORT_STREAM_BYTES {
            short.extend_from_slice(bytes);
        } else {
            long.push((bytes, texture));
        }
        let level = match texture {
            Texture::Repeating(level) => level,
            Texture::Noise => 0,
        };
        highest_level = highest_level.max(Some(level));
    }
    long.insert(0, (&short, Texture::Repeating(highest_level.unwrap_or(0))));
    let frames = long
        .par_iter()
        .with_max_len(1)
        .map(|&(bytes, texture)| compress(bytes, texture));
    for frame in frames.collect::<Result<Vec<_>>>()? {
        put_counted(&mut payload, &frame);
    }
    payload.extend(XxHash3_64::oneshot(&payload).to_le_bytes());
    check_size(payload.len())?;
    Ok(payload)
}

struct ZstdFrame<'a> {
    bytes: &'a [u8],
    decompressed_length: usize,
}

/// A payload, taken apart but not decompressed.
struct Parts<'a> {
    /// Of each stream.
    lengths: Vec<usize>,
    frames: Vec<ZstdFrame<'a>>,
    /// What follows the frames: the hash, or in a capture of tracereel 0.1 nothing.
    trailer: &'a [u8],
}

fn take_apart(payload: &[u8]) -> Result<Parts<'_>> {
    let mut cursor = Cursor(payload);
    let count = cursor.index().or_malformed("stream count")?;
    check_count(count)?;
    let lengths: Vec<usize> = (0..count)
        .map(|_| cursor.index())
        .collect::<Option<_>>()
        .or_malformed("stream list")?;
    let total_bytes = lengths.iter().copied().fold(0, usize::saturating_add);
    check_size(total_bytes)?;
    let short_bytes = lengths
        .iter()
        .filter(|&&length| length < SHORT_STREAM_BYTES)
        .sum();
    let long = lengths
        .iter()
        .copied()
        .filter(|&length| length >= SHORT_STREAM_BYTES);
    let mut frames = Vec::new();
    for decompressed_length in std::iter::once(short_bytes).chain(long) {
        let bytes = cursor.counted().or_malformed("stream list")?;
        frames.push(ZstdFrame {
            bytes,
            decompressed_length,
        });
    }
    Ok(Parts {
        lengths,
        frames,
        trailer: cursor.0,
    })
}

/// Whether a payload is well formed and, if it has a hash, has the right one.
pub(crate) fn agrees_with_its_hash(payload: &[u8]) -> bool {
    let Ok(Parts { trailer, .. }) = take_apart(payload) else {
        return false;
    };
    let hashed = &payload[..payload.len() - trailer.len()];
    trailer.is_empty() || trailer.starts_with(&XxHash3_64::oneshot(hashed).to_le_bytes())
}

/// Decompresses the streams of a payload.
pub fn split(payload: &[u8]) -> Result<Vec<Vec<u8>>> {
    let Parts {
        lengths, frames, ..
    } = take_apart(payload)?;
    let decoded = frames
        .par_iter()
        .map(|frame| decompress(frame.bytes, frame.decompressed_length));
    let mut decoded = decoded.collect::<Result<Vec<_>>>()?.into_iter();
    let short = decoded.next().unwrap_or_default();
    let mut short = Cursor(&short);
    let streams = lengths.iter().map(|&length| match length {
        ..SHORT_STREAM_BYTES => short.take(length).map(<[u8]>::to_vec),
        _ => decoded.next(),
    });
    streams.collect::<Option<_>>().or_malformed("stream list")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_and_long_streams_come_back_in_order() {
        let streams = [
            vec![1; SHORT_STREAM_BYTES],
            vec![],
            vec![2; SHORT_STREAM_BYTES - 1],
            vec![3; 9000],
        ];
        for texture in [
            Texture::Noise,
            Texture::Repeating(3),
            Texture::Repeating(19),
        ] {
            let payload = join(&streams.each_ref().map(|bytes| (&bytes[..], texture))).unwrap();
            assert_eq!(split(&payload).unwrap(), streams);
        }
    }

    #[test]
    fn a_hash_may_be_missing_but_not_wrong() {
        let mut payload = join(&[(b"text", Texture::Noise)]).unwrap();
        assert!(agrees_with_its_hash(&payload));
        assert!(agrees_with_its_hash(&payload[..payload.len() - 8]));
        *payload.last_mut().unwrap() ^= 1;
        assert!(!agrees_with_its_hash(&payload));
    }
}
