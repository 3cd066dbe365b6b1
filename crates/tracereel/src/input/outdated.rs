//! Gives a capture the answers of its original, whichever release packed it.

use std::io::{BufWriter, Seek};

use tracereel_model::{Batch, Result, Source, Summary};
use tracereel_perfetto::{FORMAT, Keep, PerfettoSource};
use tracereel_timeline::SharedTrace;

use super::restore::restore;
use super::spool::{Batches, Spool};

/// Whether a capture's events are to be ignored, and its original read afresh.
pub fn is_outdated(summary: &Summary) -> bool {
    summary.has_original()
        && summary.original.as_deref() == Some(FORMAT)
        && tracereel_perfetto::is_outdated(summary.checkpoint)
}

/// The events to be shown of a capture.
pub fn read_afresh(capture: SharedTrace, spool: &Spool) -> Result<Box<dyn Source>> {
    if !is_outdated(capture.summary()) {
        return Ok(Box::new(Batches::new(capture)));
    }
    let mut bytes = spool.file()?;
    restore(&mut Batches::new(capture), &mut BufWriter::new(&bytes))?;
    bytes.rewind()?;
    Ok(Box::new(PerfettoSource::new(
        bytes,
        Keep::Checkpoints,
        spool.folder(),
    )?))
}

/// A capture that is read as a stream, whose first batch has been looked at.
pub struct Peeked {
    first: Option<Batch>,
    rest: Box<dyn Source>,
}

impl Peeked {
    pub fn new(mut source: Box<dyn Source>) -> Result<Self> {
        Ok(Self {
            first: source.next_batch()?,
            rest: source,
        })
    }

    /// It is, unless it turns out to be a fragment.
    pub fn may_be_outdated(&self) -> bool {
        let section = self
            .first
            .as_ref()
            .and_then(|batch| batch.original.as_ref());
        section.is_some_and(|section| {
            section.name == FORMAT && tracereel_perfetto::is_outdated(section.checkpoint)
        })
    }
}

impl Source for Peeked {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        match self.first.take() {
            Some(first) => Ok(Some(first)),
            None => self.rest.next_batch(),
        }
    }
}
