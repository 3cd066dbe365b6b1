//! Runs a source into the sink of a format.

use std::io::Write;
use std::path::Path;

use tracereel_chrome::ChromeSink;
use tracereel_model::{Error, Notes, Result, Severity, Sink, Source};
use tracereel_perfetto::PerfettoSink;
use tracereel_table::NdjsonSink;
use tracereel_timeline::pump;
use tracereel_writer::Writer;

use super::file::{Output, folder_of};
use super::format::{Compression, Encoding, Format};
use crate::job::Job;

/// Higher levels take several times as long, and save little on traces.
const GZIP_LEVEL: u32 = 3;

/// Writes the batches of the source that `open` gives, once the output is known to be allowed.
pub fn write<'a>(
    inputs: &[&Path],
    path: &Path,
    format: Format,
    job: &Job,
    open: impl FnOnce() -> Result<Box<dyn Source + 'a>>,
) -> Result<Notes> {
    let mut output = Output::create(path, inputs, job)?;
    let source = &mut *open()?;
    let folder = folder_of(path);
    let notes;
    match format.compression {
        Compression::None => notes = encode(source, format.encoding, &mut output, &folder)?,
        Compression::Gzip => {
            let mut gzip =
                flate2::write::GzEncoder::new(&mut output, flate2::Compression::new(GZIP_LEVEL));
            notes = encode(source, format.encoding, &mut gzip, &folder)?;
            gzip.finish()?;
        }
        Compression::Zstd => {
            let mut zstd = zstd::Encoder::new(&mut output, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            zstd.include_checksum(true)?;
            notes = encode(source, format.encoding, &mut zstd, &folder)?;
            zstd.finish()?;
        }
    }
    output.commit()?;
    Ok(notes)
}

fn sink<'a>(
    encoding: Encoding,
    output: &'a mut (dyn Write + Send),
    folder: &Path,
) -> Result<Box<dyn Sink + 'a>> {
    Ok(match encoding {
        Encoding::Capture => Box::new(Writer::new(output)?),
        Encoding::Chrome => Box::new(ChromeSink::new(output)),
        Encoding::Ndjson => Box::new(NdjsonSink::new(output)),
        Encoding::Perfetto => Box::new(PerfettoSink::new(output, folder)),
        #[cfg(feature = "parquet")]
        Encoding::Parquet => {
            use tracereel_table::{ParquetSink, RankColumn};
            Box::new(ParquetSink::new(output, RankColumn::Present)?)
        }
        #[cfg(not(feature = "parquet"))]
        Encoding::Parquet => {
            return Err(tracereel_model::ErrorKind::MissingFeature("parquet").into());
        }
    })
}

/// Tells what was noticed in the source, and what the output could not carry.
pub fn encode(
    source: &mut dyn Source,
    encoding: Encoding,
    output: &mut (dyn Write + Send),
    folder: &Path,
) -> Result<Notes> {
    drain(source, &mut *sink(encoding, output, folder)?, encoding)
}

/// Like [`encode`], for a sink of that encoding which is made already.
pub fn drain(source: &mut dyn Source, sink: &mut dyn Sink, encoding: Encoding) -> Result<Notes> {
    let mut notes = Notes::default();
    let mut events = 0;
    pump(source, |batch| {
        notes.absorb(&batch.facts.notes);
        events += batch.len();
        sink.write_batch(&batch)
    })?;
    if encoding != Encoding::Capture {
        if events == 0
            && let Some(untyped) = notes.first(Severity::Untyped)
        {
            let cause = format!(
                "the trace has no events that can be converted, only the likes of {}",
                untyped.text
            );
            return Err(Error::invalid(cause));
        }
        for note in notes
            .0
            .iter_mut()
            .filter(|note| note.severity == Severity::Untyped)
        {
            note.severity = Severity::LeftOut;
        }
    }
    notes.absorb(&sink.close()?);
    Ok(notes)
}
