//! From any source to any output format.

use std::io::Write;
use std::path::Path;
use std::str::FromStr;

use tracereel_chrome::ChromeSink;
use tracereel_model::{Error, Notes, Result, Severity, Sink, Source, pump};
use tracereel_writer::Writer;

use crate::output::{Output, folder_of};
use crate::{Input, Job};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Capture,
    Chrome,
    Perfetto,
    Parquet,
    Ndjson,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Compression {
    None,
    Gzip,
    Zstd,
}

/// An output format, parsed from its file name extension: `reel`, `json`, `pftrace`, `parquet` or `ndjson`,
/// with `.gz` or `.zst` where they apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    encoding: Encoding,
    compression: Compression,
}

const FORMATS: &str = "reel, json, pftrace, parquet or ndjson; json and ndjson also take .gz or .zst";

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let lower = name.to_ascii_lowercase();
        let (rest, compression) = match lower.rsplit_once('.') {
            Some((rest, "gz")) => (rest, Compression::Gzip),
            Some((rest, "zst")) => (rest, Compression::Zstd),
            _ => (&*lower, Compression::None),
        };
        let encoding = match (rest.rsplit('.').next().unwrap_or(rest), compression) {
            ("reel", Compression::None) => Encoding::Capture,
            ("pftrace" | "perfetto" | "perfetto-trace", Compression::None | Compression::Gzip) => {
                Encoding::Perfetto
            }
            ("parquet", Compression::None) => Encoding::Parquet,
            ("ndjson" | "jsonl", _) => Encoding::Ndjson,
            ("json" | "chrome", _) => Encoding::Chrome,
            _ => {
                return Err(Error::invalid(format!(
                    "the output format is unknown; name it, by extension or option, as {FORMATS}"
                )));
            }
        };
        Ok(Self { encoding, compression })
    }
}

impl Format {
    pub(crate) fn is_table(self) -> bool {
        matches!(self.encoding, Encoding::Parquet | Encoding::Ndjson)
    }

    /// The format that a file's name asks for.
    pub fn of(path: &Path) -> Result<Self> {
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .parse()
            .map_err(|error: Error| error.in_file(path))
    }
}

/// Converts `input` to `format`, or to the format that the name `output` asks for.
///
/// A folder of ranks becomes a Parquet data set partitioned by rank.
///
/// Tells what was repaired in the input and what the output could not carry.
pub fn convert(input: &Path, output: &Path, format: Option<Format>, job: &Job) -> Result<Notes> {
    let format = format.map_or_else(|| Format::of(output), Ok)?;
    match format.encoding {
        Encoding::Parquet if input.is_dir() => crate::data_set::write(input, output, job),
        _ if input.is_dir() => Err(Error::invalid(
            "a folder converts only to a Parquet data set; `tracereel merge` makes one trace of it",
        )
        .in_file(input)),
        // Every row needs the rank and base time, which can come last.
        _ if format.is_table() => crate::cut(input, output, Some(format), &crate::Selection::default(), job),
        _ => write(&[input], output, format, job, || Input::open(input, job)?.source()),
    }
}

/// Writes the batches of the source that `open` gives, once the output is known to be allowed.
pub(crate) fn write<'a>(
    inputs: &[&Path],
    path: &Path,
    format: Format,
    job: &Job,
    open: impl FnOnce() -> Result<Box<dyn Source + 'a>>,
) -> Result<Notes> {
    let mut output = Output::create(path, inputs, job)?;
    let source = &mut *open()?;
    let mut write =
        |output: &mut (dyn Write + Send)| encode(source, format.encoding, output, &folder_of(path));
    let notes = match format.compression {
        Compression::None => write(&mut output)?,
        Compression::Gzip => {
            let mut gzip = flate2::write::GzEncoder::new(&mut output, flate2::Compression::new(3));
            (write(&mut gzip)?, gzip.finish()?).0
        }
        Compression::Zstd => {
            let mut zstd = zstd::Encoder::new(&mut output, 0)?;
            zstd.include_checksum(true)?;
            (write(&mut zstd)?, zstd.finish()?).0
        }
    };
    output.commit()?;
    Ok(notes)
}

pub(crate) fn encode(
    source: &mut dyn Source,
    encoding: Encoding,
    output: &mut (dyn Write + Send),
    folder: &Path,
) -> Result<Notes> {
    let mut sink: Box<dyn Sink> = match encoding {
        Encoding::Capture => Box::new(Writer::new(output)?),
        Encoding::Perfetto => Box::new(tracereel_perfetto::PerfettoSink::new(output, folder)),
        Encoding::Parquet => Box::new(tracereel_table::ParquetSink::new(output, true)?),
        Encoding::Ndjson => Box::new(tracereel_table::NdjsonSink::new(output)),
        Encoding::Chrome => Box::new(ChromeSink::new(output)),
    };
    let (mut notes, mut events) = (Notes::default(), 0);
    pump(source, |batch| {
        notes.absorb(&batch.facts.notes);
        events += batch.len();
        sink.write_batch(&batch)
    })?;
    if encoding != Encoding::Capture {
        if let Some(untyped) = notes.first(Severity::Untyped).filter(|_| events == 0) {
            return Err(Error::invalid(format!(
                "the trace has no events that can be converted, only the likes of {}",
                untyped.text
            )));
        }
        notes
            .0
            .iter_mut()
            .filter(|note| note.severity == Severity::Untyped)
            .for_each(|note| note.severity = Severity::LeftOut);
    }
    notes.absorb(&sink.close()?);
    Ok(notes)
}
