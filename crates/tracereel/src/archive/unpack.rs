//! `unpack`: a capture to the bytes that it was packed from.

use std::fs;
use std::path::Path;

use tracereel_model::{Error, ErrorKind, Notes, Result};

use super::report::Archived;
use crate::input::restore::restore;
use crate::input::{Input, InputFormat, is_standard_stream, snapshot};
use crate::job::Job;
use crate::output::Output;

/// Writes the bytes from which a capture was packed, and gives the file their modification time.
pub fn unpack(input: &Path, output: &Path, job: &Job) -> Result<Archived> {
    let opened = Input::open(input, job)?;
    let name = opened.name().to_owned();
    if opened.format() != InputFormat::Capture {
        return Err(Error::from(ErrorKind::NotACapture).in_file(name));
    }
    // Mapping checks the index, so that a cut capture is refused before a pipe gets any of it.
    if opened
        .mapped()?
        .is_some_and(|capture| !capture.summary().has_original())
    {
        return Err(Error::from(ErrorKind::NoOriginal).in_file(name));
    }
    let mut output = Output::create(output, &[input], job)?;
    let restored =
        restore(&mut *opened.stored()?, &mut output).map_err(|error| error.in_file(name))?;
    let mut notes = Notes::default();
    if let Some(checkpoint) = restored.checkpoint {
        output.modified = checkpoint
            .modified_ns
            .and_then(|ns| snapshot::timestamp(ns).try_into().ok());
        if !checkpoint.is_exact {
            notes.remark(
                "this gives the equivalent of the file that was packed, not its very bytes",
            );
        }
    }
    let capture_bytes = if is_standard_stream(input) {
        job.bytes_read()
    } else {
        fs::metadata(input)?.len()
    };
    let original_bytes = output.commit()?;
    Ok(Archived {
        original_bytes,
        capture_bytes,
        events: restored.events,
        notes,
        was_packed_earlier: false,
    })
}
