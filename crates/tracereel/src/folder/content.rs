//! Compares files by the bytes that they stand for, whether they are plain, compressed or packed.

use std::io::{self, Write};
use std::path::Path;

use tracereel_model::{Digest, Digester, Error, Result};

use crate::input::restore::restore;
use crate::input::{Input, InputFormat};
use crate::job::Job;

/// The digest of what a capture unpacks to, or of what a capture of a trace would.
pub fn digest(file: &Path, job: &Job) -> Result<Digest> {
    digest_of_start(file, u64::MAX, job)
}

/// Whether that content starts with the bytes whose digest is given.
pub fn starts_with(file: &Path, start: Digest, job: &Job) -> Result<bool> {
    Ok(digest_of_start(file, start.bytes, job)? == start)
}

fn digest_of_start(file: &Path, length: u64, job: &Job) -> Result<Digest> {
    let input = Input::open(file, &job.lenient())?;
    let mut start = Start {
        digester: Digester::default(),
        room: length,
    };
    let copied = match input.format() {
        InputFormat::Capture => restore(&mut *input.stored()?, &mut start).map(drop),
        InputFormat::Perfetto => tracereel_perfetto::copy_packets(input.into_bytes(), &mut start),
        _ => match io::copy(&mut input.into_bytes(), &mut start) {
            // A compressed stream that is cut short is packed as far as it goes.
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(Error::from(error)),
            _ => Ok(()),
        },
    };
    copied.map_err(|error| error.in_file(file))?;
    Ok(start.digester.digest())
}

/// Takes the digest of the first bytes written to it.
struct Start {
    digester: Digester,
    room: u64,
}

impl Write for Start {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let wanted = self.room.min(bytes.len() as u64);
        self.digester.add(&bytes[..wanted as usize]);
        self.room -= wanted;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
