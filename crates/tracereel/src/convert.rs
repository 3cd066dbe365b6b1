//! From any source to any output format.

use std::io::Write;
use std::path::Path;
use std::str::FromStr;

use tracereel_chrome::ChromeSink;
use tracereel_model::{Batch, Error, Notes, Result, Severity, Sink, Source};
use tracereel_writer::Writer;

use crate::output::{Output, folder_of};
use crate::{Input, Job};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    Capture,
    Chrome,
    Perfetto,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Compression {
    None,
    Gzip,
    Zstd,
}

/// An output format, parsed from its file name extension: `reel` or `json`, the latter with `.gz` or `.zst` if wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    encoding: Encoding,
    compression: Compression,
}

const FORMATS: &str = "reel or json (which also takes .gz or .zst)";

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
            ("json" | "chrome", _) => Encoding::Chrome,
            _ => {
                return Err(Error::invalid(format!(
                    "the output format is unknown; name it, with an extension or --to, as {FORMATS}"
                )));
            }
        };
        Ok(Self { encoding, compression })
    }
}

impl Format {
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
/// Tells what was repaired in the input and what the output could not carry.
pub fn convert(input: &Path, output: &Path, format: Option<Format>, job: &Job) -> Result<Notes> {
    let format = format.map_or_else(|| Format::of(output), Ok)?;
    write(&[input], output, format, job, || Input::open(input, job)?.source())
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
    output.commit(false)?;
    Ok(notes)
}

fn encode(
    source: &mut dyn Source,
    encoding: Encoding,
    output: &mut (dyn Write + Send),
    folder: &Path,
) -> Result<Notes> {
    let mut sink: Box<dyn Sink> = match encoding {
        Encoding::Capture => Box::new(Writer::new(output)?),
        Encoding::Perfetto => Box::new(tracereel_perfetto::PerfettoSink::new(output, folder)),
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

/// Hands each batch to `take` while the next is being read.
pub(crate) fn pump(source: &mut dyn Source, mut take: impl FnMut(Batch) -> Result<()> + Send) -> Result<()> {
    let mut next = source.next_batch()?;
    while let Some(batch) = next {
        let (taken, following) = rayon::join(|| take(batch), || source.next_batch());
        next = taken.and(following)?;
    }
    Ok(())
}
