//! `unpack`: a capture to the bytes that it was packed from, checked against their digest.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use tracereel_model::{Batch, Checkpoint, Digester, Error, ErrorKind, Notes, Result, Source, pump};

use crate::input::is_standard_stream;
use crate::output::Output;
use crate::{Input, InputFormat, Job, snapshot};

/// What packing or unpacking one file did.
#[derive(Clone, Debug, Default)]
pub struct Archived {
    /// The size of the original; for a compressed file, of the bytes inside.
    pub original_bytes: u64,
    /// The size of the capture.
    pub capture_bytes: u64,
    /// The number of events.
    pub events: u64,
    /// What was noticed in the original.
    pub notes: Notes,
    /// Whether the capture was there already, from an earlier run.
    pub was_packed_earlier: bool,
}

/// Writes the bytes from which a capture was packed, and gives the file their modification time.
pub fn unpack(input: &Path, output: &Path, job: &Job) -> Result<Archived> {
    let opened = Input::open(input, job)?;
    let name = opened.name().to_owned();
    if opened.format() != InputFormat::Capture {
        return Err(Error::invalid("not a capture; `tracereel pack` makes one").in_file(name));
    }
    // Mapping checks the index, so that a cut capture is refused before a pipe gets any of it.
    if opened.mapped()?.is_some_and(|capture| !capture.summary().has_original()) {
        return Err(no_original().in_file(name));
    }
    let mut output = Output::create(output, &[input], job)?;
    let restored = restore(&mut *opened.source()?, &mut output).map_err(|error| error.in_file(name))?;
    let mut notes = Notes::default();
    if let Some(checkpoint) = restored.checkpoint {
        output.modified = checkpoint.modified_ns.and_then(|ns| snapshot::timestamp(ns).try_into().ok());
        if !checkpoint.is_exact {
            notes.remark("this gives the equivalent of the file that was packed, not its very bytes");
        }
    }
    let capture_bytes = if is_standard_stream(input) { job.bytes_read() } else { fs::metadata(input)?.len() };
    let original_bytes = output.commit()?;
    Ok(Archived { original_bytes, capture_bytes, events: restored.events, notes, was_packed_earlier: false })
}

fn no_original() -> Error {
    Error::invalid(
        "this capture was recorded, edited or recovered in part, so it has no original to give back; \
         use `tracereel convert`",
    )
}

/// All of an original that has been written.
pub(crate) struct Restored {
    pub events: u64,
    pub checkpoint: Option<Checkpoint>,
}

/// Writes all of the original that `source` holds.
pub(crate) fn restore(source: &mut dyn Source, output: &mut (dyn Write + Send)) -> Result<Restored> {
    let mut restorer = Restorer::new(output);
    pump(source, |batch| restorer.add(&batch))?;
    restorer.finish()
}

/// Writes an original batch by batch, and checks what it has written at each checkpoint.
pub(crate) struct Restorer<W> {
    output: Digested<W>,
    batches: u64,
    events: u64,
    checkpoint: Option<Checkpoint>,
}

impl<W: Write + Send> Restorer<W> {
    pub fn new(output: W) -> Self {
        Self {
            output: Digested { output, digester: Digester::default() },
            batches: 0,
            events: 0,
            checkpoint: None,
        }
    }

    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        let Some(section) = &batch.original else { return Err(no_original()) };
        if section.checkpoint.is_some_and(|checkpoint| !checkpoint.follows(self.checkpoint.as_ref())) {
            return Err(no_original());
        }
        match &*section.name {
            tracereel_chrome::FORMAT => tracereel_chrome::restore(batch, &mut self.output)?,
            tracereel_perfetto::FORMAT => tracereel_perfetto::restore(batch, &mut self.output)?,
            other => {
                return Err(Error::invalid(format!(
                    "this build cannot restore {other:?} files; upgrade tracereel"
                )));
            }
        }
        if section.checkpoint.is_some_and(|checkpoint| checkpoint.digest != self.output.digester.digest()) {
            return Err(ErrorKind::WrongOriginal.into());
        }
        self.batches += 1;
        self.events += batch.len() as u64;
        self.checkpoint = section.checkpoint;
        Ok(())
    }

    fn finish(self) -> Result<Restored> {
        if self.batches == 0 || self.checkpoint.is_some_and(|checkpoint| checkpoint.ending.is_none()) {
            return Err(no_original());
        }
        Ok(Restored { events: self.events, checkpoint: self.checkpoint })
    }
}

/// Takes the digest of what is written through it.
struct Digested<W> {
    output: W,
    digester: Digester,
}

impl<W: Write> Write for Digested<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.digester.add(bytes);
        self.output.write_all(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
