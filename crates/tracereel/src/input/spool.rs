//! Traces that can be read more than once.

use std::fs::File;
use std::io::BufWriter;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tracereel_model::{Batch, ChunkOutline, Error, Result, Source, Summary, Trace};
use tracereel_reader::Capture;
use tracereel_timeline::{InMemory, SharedTrace, pump};
use tracereel_writer::Writer;

use crate::job::Job;

/// Decoded batches are kept up to this size; past it, the whole trace goes to a capture.
const MEMORY_BYTES: usize = 64 << 20;

/// Where one input is kept between passes.
pub struct Spool {
    memory_bytes: usize,
    folder: PathBuf,
    name: PathBuf,
    job: Job,
}

impl Spool {
    pub fn new(folder: &Path, name: &Path, job: &Job) -> Self {
        Self {
            memory_bytes: MEMORY_BYTES,
            folder: folder.to_owned(),
            name: name.to_owned(),
            job: job.clone(),
        }
    }

    /// One that keeps nothing in memory.
    pub fn on_disk(self) -> Self {
        Self {
            memory_bytes: 0,
            ..self
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A file without a name.
    pub fn file(&self) -> Result<File> {
        tempfile::tempfile_in(&self.folder)
            .map_err(|error| Error::from(error).in_file(&self.folder))
    }

    /// Reads all of `source`.
    pub fn keep(&self, source: &mut dyn Source) -> Result<SharedTrace> {
        let mut kept = InMemory::default();
        let mut bytes = 0;
        while bytes < self.memory_bytes {
            let Some(batch) = source.next_batch()? else {
                return Ok(Arc::new(kept));
            };
            bytes += batch.weight_in_bytes();
            kept.push(batch);
        }
        let capture = self
            .spill(kept, source)
            .map_err(|error| error.in_file(&self.folder))?;
        Ok(self.watch(capture))
    }

    fn spill(&self, kept: InMemory, rest: &mut dyn Source) -> Result<Capture> {
        let file = self.file()?;
        let mut writer = Writer::new(BufWriter::new(&file))?;
        for batch in kept.into_batches() {
            writer.append(&batch)?;
        }
        pump(rest, |batch| writer.append(&batch))?;
        writer.finish()?;
        Capture::from_file(&file)
    }

    fn watch(&self, capture: Capture) -> SharedTrace {
        Arc::new(Watched {
            capture,
            name: self.name.clone(),
            job: self.job.clone(),
        })
    }
}

/// A capture whose errors name its file, and whose reading counts toward a job.
pub struct Watched {
    pub capture: Capture,
    pub name: PathBuf,
    pub job: Job,
}

impl Trace for Watched {
    fn summary(&self) -> &Summary {
        self.capture.summary()
    }

    fn outlines(&self) -> Vec<ChunkOutline> {
        self.capture.outlines()
    }

    fn batch(&self, index: usize) -> Result<Arc<Batch>> {
        let chunks = self.capture.chunks();
        let end = chunks
            .get(index + 1)
            .map_or(self.capture.size_in_bytes(), |next| next.offset);
        let counted = self.job.advance(end.saturating_sub(chunks[index].offset));
        counted
            .and_then(|()| self.capture.batch(index))
            .map_err(|error| error.in_file(&self.name))
    }
}

/// One pass over a trace.
pub struct Batches {
    trace: SharedTrace,
    unread: Range<usize>,
}

impl Batches {
    pub fn new(trace: SharedTrace) -> Self {
        Self {
            unread: 0..trace.outlines().len(),
            trace,
        }
    }
}

impl Source for Batches {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let Some(index) = self.unread.next() else {
            return Ok(None);
        };
        Ok(Some(Arc::unwrap_or_clone(self.trace.batch(index)?)))
    }
}

/// A source's events alone.
pub struct WithoutOriginal(pub Box<dyn Source>);

impl Source for WithoutOriginal {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let Some(mut batch) = self.0.next_batch()? else {
            return Ok(None);
        };
        batch.original = None;
        Ok(Some(batch))
    }
}
