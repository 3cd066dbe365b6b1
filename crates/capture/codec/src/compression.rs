//! One stream to and from a zstd frame.

use std::cell::RefCell;

use tracereel_model::{Error, Result};
use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::{CParameter, ResetDirective, Strategy};

/// From this level on, zstd is so slow that a second, quick try adds little.
const THOROUGH_LEVEL: i32 = 16;
/// The longest minimum match and the smallest hash table that zstd allows, so that it finds next to no repeats.
const NOISE_MIN_MATCH: u32 = 7;
const NOISE_HASH_LOG: u32 = 6;

/// What a stream holds, which decides how zstd is to search it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Texture {
    /// Names, tables and sequences: worth a search for repeats, at this zstd level.
    Repeating(i32),
    /// Timing noise: repeats are accidents, and only the byte frequencies help.
    Noise,
}

thread_local! {
    // A zstd context is megabytes of tables, too costly to make for each stream.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub fn compress(bytes: &[u8], texture: Texture) -> Result<Vec<u8>> {
    let frame = compress_as(bytes, texture)?;
    // What did not shrink to a quarter may be noise after all.
    if matches!(texture, Texture::Repeating(THOROUGH_LEVEL..)) && frame.len() * 4 > bytes.len() {
        let as_noise = compress_as(bytes, Texture::Noise)?;
        if as_noise.len() < frame.len() {
            return Ok(as_noise);
        }
    }
    Ok(frame)
}

fn compress_as(bytes: &[u8], texture: Texture) -> Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|zstd| {
        // A reset that includes the session cannot fail.
        _ = zstd
            .context_mut()
            .reset(ResetDirective::SessionAndParameters);
        zstd.set_parameter(CParameter::ContentSizeFlag(false))?;
        match texture {
            Texture::Repeating(level) => zstd.set_parameter(CParameter::CompressionLevel(level))?,
            Texture::Noise => {
                zstd.set_parameter(CParameter::Strategy(Strategy::ZSTD_fast))?;
                zstd.set_parameter(CParameter::MinMatch(NOISE_MIN_MATCH))?;
                zstd.set_parameter(CParameter::HashLog(NOISE_HASH_LOG))?;
            }
        }
        Ok(zstd.compress(bytes)?)
    })
}

/// The contents of a frame, which must be `length` bytes.
pub fn decompress(frame: &[u8], length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length);
    let written = DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress_to_buffer(frame, &mut bytes));
    match written {
        Ok(written) if written == length => Ok(bytes),
        _ => Err(Error::corrupt("malformed zstd frame")),
    }
}
