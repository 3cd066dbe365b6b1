//! `verify` and `recover`.

use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use tracereel_model::{Batch, Error, ErrorKind, Result, Severity};
use tracereel_reader::{Piece, Salvage};
use tracereel_writer::Writer;

use crate::folder::traces_under;
use crate::input::restore::Restorer;
use crate::input::{InputFormat, is_standard_stream};
use crate::job::Job;
use crate::output::{Output, is_stream};
use crate::tasks::run_tasks;

/// What a scan of a capture found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Salvaged {
    /// Chunks that are whole or can be mended.
    pub chunks: u64,
    /// The events in them.
    pub events: u64,
    /// Everything that is wrong, in file order.
    pub faults: Vec<Error>,
    /// Bytes that cannot be trusted.
    pub damaged_bytes: u64,
    /// Events that are gone. Unknown if the index is gone too.
    pub lost_events: Option<u64>,
    /// Whether all that was written is still there, once any flipped bits are mended.
    pub is_whole: bool,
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
        io::copy(&mut io::stdin(), &mut copy)?;
    } else {
        io::copy(&mut File::open(path)?, &mut copy)?;
    }
    copy.rewind()?;
    Salvage::from_file(&copy)
}

/// Gives `take` each sound batch. One keeps its part of the original only if that and all before it restore rightly.
fn scan(
    path: &Path,
    mut salvage: Salvage,
    job: &Job,
    mut take: impl FnMut(Batch) -> Result<()>,
) -> Result<Salvaged> {
    let mut found = Salvaged::default();
    let mut restorer = Some(Restorer::new(io::sink()));
    let mut restores_rightly = true;
    while let Some(piece) = salvage.next() {
        job.advance(0)?;
        match piece {
            Piece::Intact(mut batch) => {
                found.chunks += 1;
                restorer = restorer.filter(|_| salvage.summary().original.is_some());
                if let Some(Err(fault)) = restorer.as_mut().map(|restorer| restorer.add(&batch)) {
                    found.faults.push(fault.in_file(path));
                    restores_rightly = false;
                    restorer = None;
                }
                if restorer.is_none() {
                    batch.original = None;
                }
                take(*batch).map_err(|error| error.in_file(path))?;
            }
            Piece::Damaged { fault, bytes } => {
                found.faults.push(fault.in_file(path));
                found.damaged_bytes += bytes;
            }
        }
    }
    found.events = salvage.summary().events();
    found.lost_events = salvage.missing_events();
    found.is_whole = restores_rightly && salvage.has_every_chunk() && found.lost_events == Some(0);
    Ok(found)
}

/// Checks every byte of a capture, decodes every event, and checks its original against the stored digest.
///
/// Damage is listed in the result. An error means that the file could not be examined at all.
pub fn verify(path: &Path, job: &Job) -> Result<Salvaged> {
    let salvage = open(path).map_err(|error| error.in_file(path))?;
    scan(path, salvage, job, |_| Ok(()))
}

/// Verifies the captures in `paths`, files or folders. One that cannot be examined has that as its fault.
pub fn verify_all(paths: &[PathBuf], job: &Job) -> Result<Vec<(PathBuf, Salvaged)>> {
    let mut files = Vec::new();
    for path in paths {
        files.extend(traces_under(path, |format| format == InputFormat::Capture)?);
    }
    let results = run_tasks(&files, |file| {
        verify(file, job).unwrap_or_else(|error| Salvaged {
            faults: vec![error],
            ..Salvaged::default()
        })
    });
    Ok(files.into_iter().zip(results).collect())
}

/// Copies every intact chunk of a capture, also those after the damage, into a new one, and mends flipped bits.
///
/// Unless the result [is whole](Salvaged::is_whole), the new capture says so and has no original.
pub fn recover(input: &Path, output: &Path, job: &Job) -> Result<Salvaged> {
    let salvage = open(input).map_err(|error| error.in_file(input))?;
    let mut writer = Writer::new(Output::create(output, &[input], job)?)?;
    let found = scan(input, salvage, job, |batch| writer.append(&batch))?;
    if !found.is_whole {
        if found.chunks == 0 {
            return Err(
                Error::invalid("no chunk is intact, so there is nothing to recover").in_file(input),
            );
        }
        // The chunk that holds this note restores nothing, so a fragment cannot pass for the original.
        let losses = found
            .faults
            .iter()
            .filter(|fault| !matches!(fault.kind, ErrorKind::FlippedBit { .. }));
        let text = "stretches lost from the capture that this one was recovered from";
        writer
            .facts_mut()
            .notes
            .count(Severity::Damaged, text, losses.count().max(1) as u64);
    }
    writer.finish()?.commit()?;
    Ok(found)
}
