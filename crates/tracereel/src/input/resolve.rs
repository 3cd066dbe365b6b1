//! Gives a Perfetto trace one answer, whatever its length and whichever release packed it.

use std::io::{BufWriter, Seek};

use tracereel_model::{Batch, Result, Source, Summary};
use tracereel_perfetto::{FORMAT, Keep, PerfettoSource, Standing};
use tracereel_timeline::{Joined, SharedTrace};

use super::restore::restore;
use super::spool::{Batches, Spool, WithoutOriginal};

/// `None` unless the trace is all of a Perfetto trace.
fn standing(summary: &Summary) -> Option<Standing> {
    let is_perfetto = summary.has_original() && summary.original.as_deref() == Some(FORMAT);
    is_perfetto.then(|| Standing::of(summary.checkpoint))
}

/// Whether the events that are stored differ from those to be shown.
pub fn is_needed(summary: &Summary) -> bool {
    standing(summary).is_some_and(|standing| standing != Standing::Joined)
}

/// The events to be shown, without their original.
pub fn resolved(stored: SharedTrace, spool: &Spool) -> Result<Box<dyn Source>> {
    match standing(stored.summary()) {
        Some(Standing::Outdated) => {
            let mut bytes = spool.file()?;
            restore(&mut Batches::new(stored), &mut BufWriter::new(&bytes))?;
            bytes.rewind()?;
            resolved(
                spool.keep(&mut PerfettoSource::new(bytes, Keep::Checkpoints))?,
                spool,
            )
        }
        Some(Standing::Unjoined) => Ok(Box::new(Joined::new(stored, spool.folder())?)),
        Some(Standing::Joined) | None => {
            Ok(Box::new(WithoutOriginal(Box::new(Batches::new(stored)))))
        }
    }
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

    pub fn may_need_resolving(&self) -> bool {
        let section = self
            .first
            .as_ref()
            .and_then(|batch| batch.original.as_ref());
        section.is_some_and(|section| {
            section.name == FORMAT && Standing::of(section.checkpoint) != Standing::Joined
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
