//! Traces that can be read more than once.

use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tracereel_model::{Batch, ChunkOutline, Error, Result, Source, Summary, Trace};
use tracereel_reader::Capture;
use tracereel_writer::Writer;

use crate::Job;
use tracereel_model::pump;

#[derive(Default)]
struct InMemory {
    batches: Vec<Arc<Batch>>,
    outlines: Vec<ChunkOutline>,
    summary: Summary,
}

impl Trace for InMemory {
    fn summary(&self) -> &Summary {
        &self.summary
    }

    fn outlines(&self) -> Vec<ChunkOutline> {
        self.outlines.clone()
    }

    fn batch(&self, index: usize) -> Result<Arc<Batch>> {
        Ok(Arc::clone(&self.batches[index]))
    }
}

/// Reads all of `source` into something that can be read again.
pub fn spool(
    source: &mut dyn Source,
    memory_bytes: usize,
    folder: &Path,
    name: PathBuf,
    job: Job,
) -> Result<Box<dyn Trace + Send>> {
    let (mut kept, mut bytes) = (InMemory::default(), 0);
    while bytes < memory_bytes {
        let Some(batch) = source.next_batch()? else { return Ok(Box::new(kept)) };
        let batch = Batch { original: None, ..batch };
        bytes += batch.size_in_bytes();
        kept.outlines.push(kept.summary.add(&batch));
        kept.batches.push(Arc::new(batch));
    }
    let spill = || {
        let file = tempfile::tempfile_in(folder)?;
        let mut writer = Writer::new(BufWriter::new(&file))?;
        kept.batches.into_iter().try_for_each(|batch| writer.append(&batch))?;
        pump(source, |batch| writer.append(&Batch { original: None, ..batch }))?;
        writer.finish()?;
        Capture::from_file(&file)
    };
    Ok(Box::new(Watched { capture: spill().map_err(|error: Error| error.in_file(folder))?, name, job }))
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
        let end = chunks.get(index + 1).map_or(self.capture.size_in_bytes(), |next| next.offset);
        let batch = self
            .job
            .advance(end.saturating_sub(chunks[index].offset))
            .and_then(|()| self.capture.batch(index));
        batch.map_err(|error| error.in_file(&self.name))
    }
}
