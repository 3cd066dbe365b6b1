//! Opens a path and recognises what is in it.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tracereel_chrome::ChromeSource;
use tracereel_model::{Batch, Error, ErrorKind, Notes, Result, Severity, Source, Trace};
use tracereel_reader::{Capture, StreamReader};
use tracereel_vendor::csv::CsvSource;
use tracereel_vendor::sqlite::SqliteSource;

use crate::Job;
use crate::snapshot::{self, Snapshot};
use crate::spool::{Watched, spool};

/// How much of a file is looked at to recognise it.
const HEAD_BYTES: u64 = 16 << 10;

/// Decoded batches are kept up to this size; past it, the whole trace goes to a capture.
const MEMORY_BYTES: usize = 64 << 20;

type Bytes = Box<dyn Read + Send>;

/// The formats that can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputFormat {
    /// A tracereel capture.
    Capture,
    /// Chrome trace JSON.
    Chrome,
    /// A Perfetto protobuf trace.
    Perfetto,
    /// CSV from rocprofv3, RCP or CodeXL.
    AmdCsv,
    /// A rocpd or Nsight Systems database.
    Sqlite,
}

impl InputFormat {
    fn of(head: &[u8]) -> Option<Self> {
        match head {
            _ if tracereel_reader::looks_like_capture(head) => Some(Self::Capture),
            _ if tracereel_perfetto::looks_like_perfetto(head) => Some(Self::Perfetto),
            _ if tracereel_chrome::looks_like_json(head) => Some(Self::Chrome),
            _ if tracereel_vendor::sqlite::recognises(head) => Some(Self::Sqlite),
            _ if tracereel_vendor::csv::recognises(head) => Some(Self::AmdCsv),
            _ => None,
        }
    }
}

/// An open trace of a known format, not yet read.
pub struct Input {
    name: PathBuf,
    format: InputFormat,
    /// Its bytes, decompressed and as UTF-8.
    bytes: Bytes,
    /// Set if it is a regular file.
    file: Option<File>,
    modified_ns: Option<i64>,
    is_compressed: bool,
    is_utf16: bool,
    /// Whether it is JSON with nothing in it, such as `[]`.
    is_blank: bool,
    /// A guess at the length of `bytes`.
    expected_bytes: usize,
    job: Job,
}

pub(crate) fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

impl Input {
    /// Opens a file, or standard input for `-`. It may be compressed with gzip or zstd.
    pub fn open(path: impl AsRef<Path>, job: &Job) -> Result<Self> {
        let path = path.as_ref();
        let name = if is_standard_stream(path) { Path::new("standard input") } else { path };
        Self::recognise(path, name, job).map_err(|error| error.in_file(name))
    }

    fn recognise(path: &Path, name: &Path, job: &Job) -> Result<Self> {
        let file = (!is_standard_stream(path)).then(|| File::open(path)).transpose()?;
        let raw: Bytes = match &file {
            Some(file) => Box::new(file.try_clone()?),
            None => Box::new(io::stdin()),
        };
        let (mut head, mut bytes) = peek(Box::new(Counted { bytes: raw, job: job.clone() }))?;
        let is_compressed = matches!(
            *head,
            [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..]
        );
        if is_compressed {
            let is_gzip = head[0] == 0x1f;
            (head, bytes) = peek(if is_gzip {
                Box::new(flate2::read::MultiGzDecoder::new(bytes))
            } else {
                zstd_decoder(bytes)?
            })?;
        }
        let is_utf16 = matches!(*head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        if is_utf16 {
            (head, bytes) = peek(Box::new(encoding_rs_io::DecodeReaderBytes::new(bytes)))?;
        }
        let format = InputFormat::of(&head).ok_or(ErrorKind::NotATrace(match head.trim_ascii() {
            [] => "the file is empty",
            _ => "its format is not one that tracereel reads",
        }))?;
        let about = file.as_ref().and_then(|file| file.metadata().ok()).filter(|about| about.is_file());
        let length = about.as_ref().map_or(0, |about| about.len() as usize);
        let expected_bytes = length.saturating_mul(if is_compressed { 20 } else { 1 });
        let is_closed =
            matches!(head.trim_ascii_end(), [.., b']' | b'}']) && head.len() < HEAD_BYTES as usize;
        let is_blank = format == InputFormat::Chrome && is_closed && tracereel_chrome::is_blank_json(&head);
        Ok(Self {
            name: name.to_owned(),
            format,
            bytes,
            file: file.filter(|_| about.is_some()),
            modified_ns: about.as_ref().and_then(snapshot::modified_ns),
            is_compressed,
            is_utf16,
            is_blank,
            expected_bytes,
            job: job.clone(),
        })
    }

    /// What it holds.
    pub fn format(&self) -> InputFormat {
        self.format
    }

    /// What messages call it.
    pub fn name(&self) -> &Path {
        &self.name
    }

    pub(crate) fn is_utf16(&self) -> bool {
        self.is_utf16
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.is_blank
    }

    /// The file as it is now, if it is a regular one.
    pub(crate) fn snapshot(&self) -> Result<Option<Snapshot>> {
        let snapshot = self.file.as_ref().map(|file| Snapshot::of(file.try_clone()?)).transpose();
        snapshot.map_err(|error| Error::from(error).in_file(&self.name))
    }

    /// The file, if it needs no decoding, so that it can be mapped or opened again.
    fn plain_file(&self) -> Option<&File> {
        self.file.as_ref().filter(|_| !self.is_compressed && !self.is_utf16)
    }

    pub(crate) fn into_bytes(self) -> Bytes {
        self.bytes
    }

    /// Starts reading it from front to back.
    pub fn source(self) -> Result<Box<dyn Source>> {
        let is_named_file = self.plain_file().is_some();
        let bytes = self.bytes;
        let source = || -> Result<Box<dyn Source>> {
            Ok(match self.format {
                InputFormat::Capture => Box::new(StreamReader::new(bytes)?),
                InputFormat::Perfetto => Box::new(tracereel_perfetto::PerfettoSource::new(bytes)),
                InputFormat::Chrome => Box::new(ChromeSource::new(bytes, self.expected_bytes)?),
                InputFormat::AmdCsv => Box::new(CsvSource::new(bytes)?),
                InputFormat::Sqlite if is_named_file => Box::new(SqliteSource::open(&self.name)?),
                InputFormat::Sqlite => Box::new(SqliteSource::from_reader(bytes)?),
            })
        };
        let source = source().map_err(|error| error.in_file(&self.name))?;
        let origin = Origin { modified_ns: self.modified_ns, is_utf16: self.is_utf16 };
        let origin = (self.format != InputFormat::Capture).then_some(origin);
        Ok(Box::new(Checked { source, name: self.name, origin, job: self.job }))
    }

    /// Makes it readable more than once. A capture is mapped; anything else is read now, and kept in
    /// memory or, if large, as an unnamed capture in `spill_folder`.
    pub fn trace(self, spill_folder: &Path) -> Result<Box<dyn Trace + Send>> {
        self.trace_within(MEMORY_BYTES, spill_folder)
    }

    /// Like [`trace`](Self::trace), for one of so many that none can stay in memory or hold a file open.
    pub(crate) fn trace_on_disk(self, spill_folder: &Path) -> Result<Box<dyn Trace + Send>> {
        self.trace_within(0, spill_folder)
    }

    fn trace_within(self, memory_bytes: usize, spill_folder: &Path) -> Result<Box<dyn Trace + Send>> {
        let (name, job) = (self.name.clone(), self.job.clone());
        let Some(capture) = self.mapped()? else {
            return spool(&mut *self.source()?, memory_bytes, spill_folder, name, job);
        };
        refuse_repairs(&job, &capture.summary().facts.notes).map_err(|error| error.in_file(&name))?;
        Ok(Box::new(Watched { capture, name, job }))
    }

    /// The capture, if it is one that can be mapped.
    pub(crate) fn mapped(&self) -> Result<Option<Capture>> {
        let file = self.plain_file().filter(|_| self.format == InputFormat::Capture);
        file.map(Capture::from_file).transpose().map_err(|error| error.in_file(&self.name))
    }
}

fn zstd_decoder(bytes: Bytes) -> Result<Bytes> {
    let mut decoder = zstd::Decoder::new(bytes)?;
    // As large a window as `zstd --long=31` uses.
    decoder.window_log_max(31)?;
    Ok(Box::new(decoder))
}

/// The first bytes, and a reader that still starts with them.
fn peek(mut bytes: Bytes) -> Result<(Vec<u8>, Bytes)> {
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    let rest: Bytes = match bytes.by_ref().take(HEAD_BYTES).read_to_end(&mut head) {
        Ok(_) => bytes,
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error.into()),
        Err(_) if head.is_empty() => {
            return Err(Error::invalid("the compressed stream is cut short before any data"));
        }
        Err(_) => Box::new(CutShort),
    };
    Ok((head.clone(), Box::new(io::Cursor::new(head).chain(rest))))
}

/// What follows the last byte of a compressed stream that was cut.
struct CutShort;

impl Read for CutShort {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the compressed stream is cut short"))
    }
}

/// Counts what is read toward a job's progress.
struct Counted<R> {
    bytes: R,
    job: Job,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.job.advance(count as u64).map_err(io::Error::other)?;
        Ok(count)
    }
}

pub(crate) fn refuse_repairs(job: &Job, notes: &Notes) -> Result<()> {
    let faults = notes
        .0
        .iter()
        .filter(|note| job.strict && matches!(note.severity, Severity::Repaired | Severity::Damaged));
    faults.min_by_key(|note| note.first_offset).map_or(Ok(()), |note| {
        Err(Error {
            offset: note.first_offset,
            ..Error::invalid(format!("refused by --strict: {}", note.text))
        })
    })
}

/// What a source cannot know of the file whose bytes it reads.
#[derive(Clone, Copy)]
struct Origin {
    modified_ns: Option<i64>,
    is_utf16: bool,
}

/// Names the file in a source's errors and checkpoints, and applies the job's settings.
struct Checked {
    source: Box<dyn Source>,
    name: PathBuf,
    /// `None` for a capture, whose checkpoints are about another file.
    origin: Option<Origin>,
    job: Job,
}

impl Checked {
    fn read(&mut self) -> Result<Option<Batch>> {
        self.job.advance(0)?;
        let Some(mut batch) = self.source.next_batch()? else { return Ok(None) };
        refuse_repairs(&self.job, &batch.facts.notes)?;
        let checkpoint = batch.original.as_mut().and_then(|section| section.checkpoint.as_mut());
        if let Some((checkpoint, origin)) = checkpoint.zip(self.origin) {
            checkpoint.modified_ns = origin.modified_ns;
            checkpoint.is_exact &= !origin.is_utf16;
        }
        Ok(Some(batch))
    }
}

impl Source for Checked {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        self.read().map_err(|error| error.in_file(&self.name))
    }
}
