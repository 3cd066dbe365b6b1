//! The bytes inside a file: decompressed, and as UTF-8.

use std::io::{self, Read};

use tracereel_model::{Error, Result};

use crate::job::Job;

/// How much of a file is looked at to recognise it.
pub const HEAD_BYTES: usize = 16 << 10;
/// As large a window as `zstd --long=31` uses.
const ZSTD_WINDOW_LOG: u32 = 31;

pub type Bytes = Box<dyn Read + Send>;

pub struct Unwrapped {
    /// All of them, the head too.
    pub bytes: Bytes,
    pub head: Vec<u8>,
    pub is_compressed: bool,
    pub is_utf16: bool,
}

impl Unwrapped {
    /// What is read of `raw` counts toward the job's progress.
    pub fn new(raw: Bytes, job: &Job) -> Result<Self> {
        let (mut head, mut bytes) = peek(Box::new(Counted {
            bytes: raw,
            job: job.clone(),
        }))?;
        let is_gzip = matches!(*head, [0x1f, 0x8b, ..]);
        // A frame, or a skippable frame such as `pzstd` starts with.
        let is_zstd = matches!(
            *head,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..]
        );
        if is_gzip {
            (head, bytes) = peek(Box::new(flate2::read::MultiGzDecoder::new(bytes)))?;
        } else if is_zstd {
            let mut decoder = zstd::Decoder::new(bytes)?;
            decoder.window_log_max(ZSTD_WINDOW_LOG)?;
            (head, bytes) = peek(Box::new(decoder))?;
        }
        let is_utf16 = matches!(*head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        if is_utf16 {
            (head, bytes) = peek(Box::new(encoding_rs_io::DecodeReaderBytes::new(bytes)))?;
        }
        Ok(Self {
            bytes,
            head,
            is_compressed: is_gzip || is_zstd,
            is_utf16,
        })
    }
}

/// The first bytes, and a reader that still starts with them.
fn peek(mut bytes: Bytes) -> Result<(Vec<u8>, Bytes)> {
    let mut head = Vec::with_capacity(HEAD_BYTES);
    let rest: Bytes = match bytes
        .by_ref()
        .take(HEAD_BYTES as u64)
        .read_to_end(&mut head)
    {
        Ok(_) => bytes,
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error.into()),
        Err(_) if head.is_empty() => {
            return Err(Error::invalid(
                "the compressed stream is cut short before any data",
            ));
        }
        Err(_) => Box::new(CutShort),
    };
    Ok((head.clone(), Box::new(io::Cursor::new(head).chain(rest))))
}

/// What follows the last byte of a compressed stream that was cut.
struct CutShort;

impl Read for CutShort {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(
            io::ErrorKind::UnexpectedEof,
            "the compressed stream is cut short",
        ))
    }
}

/// Counts what is read toward a job's progress.
struct Counted {
    bytes: Bytes,
    job: Job,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.job.advance(count as u64).map_err(io::Error::other)?;
        Ok(count)
    }
}
