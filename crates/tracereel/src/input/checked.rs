//! Names the file in a source's errors and checkpoints, and applies the job's settings.

use std::path::PathBuf;

use tracereel_model::{Batch, Error, ErrorKind, Notes, Result, Severity, Source};

use crate::job::Job;

/// Fails if the job is strict, and these notes tell of a repair or of damage.
pub fn refuse_repairs(job: &Job, notes: &Notes) -> Result<()> {
    let faults = notes
        .0
        .iter()
        .filter(|note| matches!(note.severity, Severity::Repaired | Severity::Damaged));
    match faults.min_by_key(|note| note.first_offset) {
        Some(first) if job.strict => Err(Error {
            offset: first.first_offset,
            ..ErrorKind::NeedsRepair(first.text.clone()).into()
        }),
        _ => Ok(()),
    }
}

/// What a source cannot know of the file whose bytes it reads.
#[derive(Clone, Copy)]
pub struct FileFacts {
    pub modified_ns: Option<i64>,
    pub is_utf16: bool,
}

pub struct Checked {
    /// `None` after the last batch or an error, so that a loop over it ends.
    pub source: Option<Box<dyn Source>>,
    pub name: PathBuf,
    /// `None` for a capture, whose checkpoints are about another file.
    pub file: Option<FileFacts>,
    pub job: Job,
}

impl Checked {
    fn read(&mut self) -> Result<Option<Batch>> {
        let Some(mut source) = self.source.take() else {
            return Ok(None);
        };
        self.job.advance(0)?;
        let Some(mut batch) = source.next_batch()? else {
            return Ok(None);
        };
        refuse_repairs(&self.job, &batch.facts.notes)?;
        let checkpoint = batch
            .original
            .as_mut()
            .and_then(|section| section.checkpoint.as_mut());
        if let (Some(checkpoint), Some(file)) = (checkpoint, self.file) {
            checkpoint.modified_ns = file.modified_ns;
            checkpoint.is_exact &= !file.is_utf16;
        }
        self.source = Some(source);
        Ok(Some(batch))
    }
}

impl Source for Checked {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        self.read().map_err(|error| error.in_file(&self.name))
    }
}
