//! A payload: byte streams, each compressed on its own so that it gets its own statistics.
//!
//! ```text
//! payload = count | length of each stream | zstd frame of all short streams | zstd frame of each other | hash
//! ```
//! Numbers are varints, and each zstd frame follows its length. The hash is the XXH3 of all before it.

use std::cell::RefCell;

use rayon::prelude::*;
use tracereel_model::bytes::{Cursor, OrMalformed, put_counted, put_varint};
use tracereel_model::{Result, limits};
use twox_hash::XxHash3_64;
use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::{CParameter, Strategy};

/// Streams shorter than this share one zstd frame, since they could not pay for their own tables.
const SHORT_STREAM_BYTES: usize = 400;
const MOST_STREAMS: usize = 1 << 20;

/// What a stream holds, which decides how zstd is to search it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Texture {
    /// Names, tables and sequences: worth a search for repeats, at this zstd level.
    Repeating(i32),
    /// Timing noise: repeats are accidents, and only the byte frequencies help.
    Noise,
}

/// A stream to be compressed.
pub type Stream<'a> = (&'a [u8], Texture);

thread_local! {
    // A zstd context is megabytes of tables, too costly to make for each stream.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

fn compress(bytes: &[u8], texture: Texture) -> Result<Vec<u8>> {
    let frame = compress_as(bytes, texture)?;
    // After a thorough search, a second try costs little, and what did not shrink much may be noise.
    if matches!(texture, Texture::Repeating(16..)) && frame.len() * 4 > bytes.len() {
        return Ok(std::cmp::min_by_key(
            frame,
            compress_as(bytes, Texture::Noise)?,
            Vec::len,
        ));
    }
    Ok(frame)
}

fn compress_as(bytes: &[u8], texture: Texture) -> Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|zstd| {
        _ = zstd
            .context_mut()
            .reset(zstd::zstd_safe::ResetDirective::SessionAndParameters);
        zstd.set_parameter(CParameter::ContentSizeFlag(false))?;
        match texture {
            Texture::Repeating(level) => zstd.set_parameter(CParameter::CompressionLevel(level))?,
            Texture::Noise => {
                zstd.set_parameter(CParameter::Strategy(Strategy::ZSTD_fast))?;
                zstd.set_parameter(CParameter::MinMatch(7))?;
                zstd.set_parameter(CParameter::HashLog(6))?;
            }
        }
        Ok(zstd.compress(bytes)?)
    })
}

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
    for (bytes, texture) in streams {
        put_varint(&mut payload, bytes.len() as u64);
        if bytes.len() < SHORT_STREAM_BYTES {
            short.extend_from_slice(bytes)
        } else {
            long.push((*bytes, *texture))
        }
    }
    let levels = streams.iter().map(|(_, texture)| {
        if let Texture::Repeating(level) = *texture {
            level
        } else {
            0
        }
    });
    long.insert(0, (&short, Texture::Repeating(levels.max().unwrap_or(0))));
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

fn decompress(frame: &[u8], length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length);
    let written = DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress_to_buffer(frame, &mut bytes));
    written
        .ok()
        .filter(|&written| written == length)
        .map(|_| bytes)
        .or_malformed("zstd frame")
}

/// A payload, taken apart but not decompressed.
struct Parts<'a> {
    /// Of each stream.
    lengths: Vec<usize>,
    /// Each with the length that it decompresses to.
    frames: Vec<(&'a [u8], usize)>,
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
    check_size(
        lengths
            .iter()
            .fold(0, |sum, &length| sum.saturating_add(length)),
    )?;
    let short_bytes = lengths
        .iter()
        .filter(|&&length| length < SHORT_STREAM_BYTES)
        .sum();
    let long = lengths
        .iter()
        .copied()
        .filter(|&length| length >= SHORT_STREAM_BYTES);
    let frames = [short_bytes]
        .into_iter()
        .chain(long)
        .map(|length| Some((cursor.counted()?, length)));
    let frames = frames.collect::<Option<_>>().or_malformed("stream list")?;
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
        .map(|&(frame, length)| decompress(frame, length));
    let mut decoded = decoded.collect::<Result<Vec<_>>>()?.into_iter();
    let short = decoded.next().unwrap_or_default();
    let mut short = Cursor(&short);
    let streams = lengths.iter().map(|&length| match length {
        ..SHORT_STREAM_BYTES => short.take(length).map(<[u8]>::to_vec),
        _ => decoded.next(),
    });
    streams.collect::<Option<_>>().or_malformed("stream list")
}
