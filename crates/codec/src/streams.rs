//! A payload: byte streams, each compressed on its own so that it gets its own statistics.
//!
//! ```text
//! payload = count | length of each stream | zstd frame of all short streams | zstd frame of each other
//! ```
//! Numbers are varints, and each zstd frame follows its length.

use std::cell::RefCell;

use rayon::prelude::*;
use tracereel_model::bytes::{Cursor, OrMalformed, put_counted, put_varint};
use tracereel_model::{Error, Result, limits};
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
        return Ok(std::cmp::min_by_key(frame, compress_as(bytes, Texture::Noise)?, Vec::len));
    }
    Ok(frame)
}

fn compress_as(bytes: &[u8], texture: Texture) -> Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|zstd| {
        _ = zstd.context_mut().reset(zstd::zstd_safe::ResetDirective::SessionAndParameters);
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

/// Compresses `streams` into a payload.
pub fn join(streams: &[Stream<'_>]) -> Result<Vec<u8>> {
    if streams.iter().map(|(bytes, _)| bytes.len()).sum::<usize>() > limits::CHUNK_BYTES {
        return Err(Error::limit("a chunk's size in bytes", limits::CHUNK_BYTES));
    }
    if streams.len() > MOST_STREAMS {
        return Err(Error::limit("the number of top-level values in a chunk", MOST_STREAMS));
    }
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
    let levels =
        streams.iter().map(|(_, texture)| if let Texture::Repeating(level) = *texture { level } else { 0 });
    long.insert(0, (&short, Texture::Repeating(levels.max().unwrap_or(0))));
    let frames = long.par_iter().with_max_len(1).map(|&(bytes, texture)| compress(bytes, texture));
    for frame in frames.collect::<Result<Vec<_>>>()? {
        put_counted(&mut payload, &frame);
    }
    Ok(payload)
}

fn decompress(frame: &[u8], length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length);
    let written = DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress_to_buffer(frame, &mut bytes));
    written.ok().filter(|&written| written == length).map(|_| bytes).or_malformed("zstd frame")
}

/// Decompresses the streams of a payload.
pub fn split(payload: &[u8]) -> Result<Vec<Vec<u8>>> {
    let mut cursor = Cursor(payload);
    let count = cursor.index().filter(|&count| count <= MOST_STREAMS).or_malformed("stream count")?;
    let lengths: Vec<usize> =
        (0..count).map(|_| cursor.index()).collect::<Option<_>>().or_malformed("stream list")?;
    if lengths.iter().fold(0usize, |sum, &length| sum.saturating_add(length)) > limits::CHUNK_BYTES {
        return Err(Error::limit("a chunk's decoded size in bytes", limits::CHUNK_BYTES));
    }
    let short_bytes = lengths.iter().filter(|&&length| length < SHORT_STREAM_BYTES).sum();
    let long = lengths.iter().copied().filter(|&length| length >= SHORT_STREAM_BYTES);
    let frames = [short_bytes].into_iter().chain(long).map(|length| Some((cursor.counted()?, length)));
    let frames: Vec<_> = frames.collect::<Option<_>>().or_malformed("stream list")?;
    let decoded = frames.par_iter().map(|&(frame, length)| decompress(frame, length));
    let mut decoded = decoded.collect::<Result<Vec<_>>>()?.into_iter();
    let short = decoded.next().unwrap_or_default();
    let mut short = Cursor(&short);
    let streams = lengths.iter().map(|&length| match length {
        ..SHORT_STREAM_BYTES => short.take(length).map(<[u8]>::to_vec),
        _ => decoded.next(),
    });
    streams.collect::<Option<_>>().or_malformed("stream list")
}
