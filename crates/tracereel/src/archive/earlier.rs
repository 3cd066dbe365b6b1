//! What an earlier `pack` has left at the output.

use std::path::Path;

use tracereel_model::{Digest, Ending, Error, ErrorKind, Obstacle, Result};
use tracereel_reader::Capture;

use crate::folder::content;
use crate::input::{Input, InputFormat};
use crate::job::Job;
use crate::output::is_stream;

pub enum Earlier {
    /// No capture, or one that may be replaced.
    Nothing,
    /// A capture of the input as it is now.
    Same(Box<Capture>, Digest),
    /// A capture of the input from before its producer had finished it, which holds nothing else.
    Unfinished,
}

/// # Errors
/// Fails if a capture of anything else is in the way.
pub fn find(input: &Path, output: &Path, job: &Job) -> Result<Earlier> {
    if job.overwrite || is_stream(input) || is_stream(output) {
        return Ok(Earlier::Nothing);
    }
    let existing = match Input::open(output, job) {
        Ok(existing) if existing.format() == InputFormat::Capture => existing,
        _ => return Ok(Earlier::Nothing),
    };
    let in_the_way = |obstacle| Error::from(ErrorKind::OutputExists(obstacle)).in_file(output);
    let unreadable = |cause: Error| match cause.kind {
        ErrorKind::Interrupted => cause,
        _ => in_the_way(Obstacle::Unreadable {
            trace: input.to_owned(),
            cause: Box::new(cause),
        }),
    };
    let Some(capture) = existing.mapped().map_err(unreadable)? else {
        return Ok(Earlier::Nothing);
    };
    if !capture.summary().has_original() {
        return Err(in_the_way(Obstacle::OtherRun(input.to_owned())));
    }
    let held = content::digest(output, job).map_err(unreadable)?;
    if content::digest(input, job)? == held {
        return Ok(Earlier::Same(Box::new(capture), held));
    }
    if !content::starts_with(input, held, job)? {
        return Err(in_the_way(Obstacle::OtherRun(input.to_owned())));
    }
    match capture
        .summary()
        .checkpoint
        .and_then(|checkpoint| checkpoint.ending)
    {
        Some(Ending::Open) => Ok(Earlier::Unfinished),
        _ => Err(in_the_way(Obstacle::OtherRunOrStart(input.to_owned()))),
    }
}
