//! `verify` and `recover`.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;

use tracereel_model::{Batch, Error, Result, Severity};
use tracereel_reader::{Piece, Salvage};
use tracereel_writer::Writer;

use crate::Job;
use crate::input::is_standard_stream;
use crate::output::{Output, is_stream};

/// What a scan of a capture found.
#[derive(Debug, Default)]
pub struct Salvaged {
    /// Chunks that are whole.
    pub chunks: u64,
    /// The events in them.
    pub events: u64,
    /// Everything that is wrong, in file order.
    pub faults: Vec<Error>,
    /// Bytes that cannot be trusted.
    pub damaged_bytes: u64,
    /// Events that are gone. Unknown if the index is gone too.
    pub lost_events: Option<u64>,
}

fn open(path: &Path) -> Result<Salvage> {
    if path.is_dir() {
        return Err(io::Error::from(io::ErrorKind::IsADirectory).into());
    }
    if !is_stream(path) {
        return Salvage::from_file(&File::open(path)?);
    }
    let mut copy = tempfile::tempfile()?;
    if is_standard_stream(path) {
        io::copy(&mut io::stdin(), &mut copy)
    } else {
        io::copy(&mut File::open(path)?, &mut copy)
    }?;
    copy.rewind()?;
    Salvage::from_file(&copy)
}

fn scan(
    path: &Path,
    mut salvage: Salvage,
    job: &Job,
    mut take: impl FnMut(Batch) -> Result<()>,
) -> Result<Salvaged> {
    let mut found = Salvaged::default();
    for piece in salvage.by_ref() {
        job.advance(0)?;
        match piece {
            Piece::Intact(batch) => {
                (found.chunks, found.events) = (found.chunks + 1, found.events + batch.len() as u64);
                take(*batch).map_err(|error| error.in_file(path))?;
            }
            Piece::Damaged { fault, bytes } => {
                found.faults.push(fault.in_file(path));
                found.damaged_bytes += bytes;
            }
        }
    }
    Ok(Salvaged { lost_events: salvage.missing_events(), ..found })
}

/// Checks every byte of a capture, decodes every event, and restores its original without writing it.
///
/// Damage is listed in the result. An error means that the file could not be examined at all.
pub fn verify(path: &Path, job: &Job) -> Result<Salvaged> {
    let salvage = open(path).map_err(|error| error.in_file(path))?;
    scan(path, salvage, job, |batch| {
        batch.original.as_ref().map_or(Ok(()), |_| crate::archive::restore_batch(&batch, &mut io::sink()))
    })
}

/// Copies every intact chunk of a capture, also those after the damage, into a new one.
pub fn recover(input: &Path, output: &Path, job: &Job) -> Result<Salvaged> {
    let salvage = open(input).map_err(|error| error.in_file(input))?;
    // What is left of a damaged original must not pass for all of it.
    let is_complete = salvage.has_every_chunk();
    let mut writer = Writer::new(Output::create(output, &[input], job)?)?;
    let found = scan(input, salvage, job, |batch| {
        writer.append(&Batch { original: batch.original.filter(|_| is_complete), ..batch })
    })?;
    if found.chunks == 0 && !found.faults.is_empty() {
        return Err(Error::invalid("no chunk is intact, so there is nothing to recover").in_file(input));
    }
    if !is_complete {
        writer.facts_mut().notes.count(
            Severity::Damaged,
            "stretches lost from the capture that this one was recovered from",
            found.faults.len().max(1) as u64,
        );
    }
    writer.finish()?.commit(false)?;
    Ok(found)
}
