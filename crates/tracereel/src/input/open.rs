//! Opens a path and recognises what is in it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tracereel_chrome::ChromeSource;
use tracereel_model::{Error, ErrorKind, NotATrace, Result, Source, Summary};
use tracereel_perfetto::{Keep, PerfettoSource};
use tracereel_reader::{Capture, StreamReader};
use tracereel_timeline::SharedTrace;
use tracereel_vendor::csv::CsvSource;

use super::bytes::{Bytes, HEAD_BYTES, Unwrapped};
use super::checked::{Checked, FileFacts, refuse_repairs};
use super::format::InputFormat;
use super::outdated::{self, Peeked};
use super::snapshot::{self, Snapshot};
use super::spool::{Spool, Watched, WithoutOriginal};
use crate::job::Job;

/// A guess at how much smaller a compressed trace is.
const USUAL_COMPRESSION: usize = 20;

/// An open trace of a known format, not yet read.
pub struct Input {
    name: PathBuf,
    format: InputFormat,
    /// Its bytes, decompressed and as UTF-8.
    bytes: Bytes,
    /// Set if it is a regular file.
    file: Option<File>,
    file_facts: FileFacts,
    is_compressed: bool,
    /// Whether it is JSON with nothing in it, such as `[]`.
    is_blank: bool,
    /// A guess at the length of `bytes`.
    expected_bytes: usize,
    job: Job,
}

/// The events of a trace, as they are to be shown.
pub(crate) struct Reading {
    source: Box<dyn Source>,
    /// Whether its batches have checkpoints, but not the bytes that go with those.
    lacks_bytes: bool,
    /// The summary of a capture whose own events are ignored.
    pub outdated: Option<Summary>,
}

impl Reading {
    pub fn with_checkpoints(&mut self) -> &mut dyn Source {
        &mut *self.source
    }

    pub fn into_source(self) -> Box<dyn Source> {
        if self.lacks_bytes {
            Box::new(WithoutOriginal(self.source))
        } else {
            self.source
        }
    }
}

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

impl Input {
    /// Opens a file, or standard input for `-`. It may be compressed with gzip or zstd.
    pub fn open(path: impl AsRef<Path>, job: &Job) -> Result<Self> {
        let path = path.as_ref();
        let name = if is_standard_stream(path) {
            Path::new("standard input")
        } else {
            path
        };
        Self::recognise(path, name, job).map_err(|error| error.in_file(name))
    }

    fn recognise(path: &Path, name: &Path, job: &Job) -> Result<Self> {
        let file = if is_standard_stream(path) {
            None
        } else {
            Some(File::open(path)?)
        };
        let raw: Bytes = match &file {
            Some(file) => Box::new(file.try_clone()?),
            None => Box::new(io::stdin()),
        };
        let Unwrapped {
            bytes,
            head,
            is_compressed,
            is_utf16,
        } = Unwrapped::new(raw, job)?;
        let Some(format) = InputFormat::of(&head) else {
            let why = if head.trim_ascii().is_empty() {
                NotATrace::Empty
            } else {
                NotATrace::OtherFormat
            };
            return Err(ErrorKind::NotATrace(why).into());
        };
        let about = file
            .as_ref()
            .and_then(|file| file.metadata().ok())
            .filter(std::fs::Metadata::is_file);
        let length = about.as_ref().map_or(0, |about| about.len() as usize);
        let is_whole_json = format == InputFormat::Chrome
            && head.len() < HEAD_BYTES
            && matches!(head.trim_ascii_end(), [.., b']' | b'}']);
        Ok(Self {
            name: name.to_owned(),
            format,
            bytes,
            file: file.filter(|_| about.is_some()),
            file_facts: FileFacts {
                modified_ns: about.as_ref().and_then(snapshot::modified_ns),
                is_utf16,
            },
            is_compressed,
            is_blank: is_whole_json && tracereel_chrome::is_blank_json(&head),
            expected_bytes: if is_compressed {
                length.saturating_mul(USUAL_COMPRESSION)
            } else {
                length
            },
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
        self.file_facts.is_utf16
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.is_blank
    }

    /// The file as it is now, if it is a regular one.
    pub(crate) fn snapshot(&self) -> Result<Option<Snapshot>> {
        let Some(file) = &self.file else {
            return Ok(None);
        };
        let snapshot = file.try_clone().and_then(Snapshot::of);
        snapshot
            .map(Some)
            .map_err(|error| Error::from(error).in_file(&self.name))
    }

    /// The file, if it needs no decoding, so that it can be mapped or opened again.
    fn plain_file(&self) -> Option<&File> {
        self.file
            .as_ref()
            .filter(|_| !self.is_compressed && !self.is_utf16())
    }

    pub(crate) fn into_bytes(self) -> Bytes {
        self.bytes
    }

    /// Starts reading it from front to back. The result is an iterator of batches.
    ///
    /// A Perfetto trace is read through once first, since any of its packets can end a slice.
    pub fn source(self) -> Result<Box<dyn Source>> {
        Ok(self.read(&std::env::temp_dir())?.into_source())
    }

    /// Like [`source`](Self::source). What does not fit in memory is spilled into `folder`.
    pub(crate) fn read(self, folder: &Path) -> Result<Reading> {
        if self.format == InputFormat::Capture {
            return self.read_capture(folder);
        }
        Ok(Reading {
            lacks_bytes: self.format == InputFormat::Perfetto,
            source: self.stored_keeping(Keep::Checkpoints, folder)?,
            outdated: None,
        })
    }

    fn read_capture(self, folder: &Path) -> Result<Reading> {
        let spool = self.spool(folder);
        let name = self.name.clone();
        let job = self.job.clone();
        let mut stream = Peeked::new(self.stored()?)?;
        if !stream.may_be_outdated() {
            return Ok(Reading {
                source: Box::new(stream),
                lacks_bytes: false,
                outdated: None,
            });
        }
        let capture = spool.keep(&mut stream)?;
        let summary = capture.summary().clone();
        let source =
            outdated::read_afresh(capture, &spool).map_err(|error| error.in_file(&name))?;
        Ok(Reading {
            source: Box::new(Checked {
                source: Some(source),
                name,
                file: None,
                job,
            }),
            lacks_bytes: true,
            outdated: Some(summary),
        })
    }

    /// Its batches as a capture stores them, with all that is needed to give its bytes back.
    pub(crate) fn stored(self) -> Result<Box<dyn Source>> {
        self.stored_keeping(Keep::Bytes, &std::env::temp_dir())
    }

    /// That, with as much of a Perfetto trace's bytes as `keep` says, and spilling into `folder`.
    pub(crate) fn stored_keeping(self, keep: Keep, folder: &Path) -> Result<Box<dyn Source>> {
        let name = self.name.clone();
        let job = self.job.clone();
        let file = (self.format != InputFormat::Capture).then_some(self.file_facts);
        let source = self
            .into_parser(keep, folder)
            .map_err(|error| error.in_file(&name))?;
        Ok(Box::new(Checked {
            source: Some(source),
            name,
            file,
            job,
        }))
    }

    fn into_parser(self, keep: Keep, folder: &Path) -> Result<Box<dyn Source>> {
        Ok(match self.format {
            InputFormat::Capture => Box::new(StreamReader::new(self.bytes)?),
            InputFormat::Perfetto => Box::new(PerfettoSource::new(self.bytes, keep, folder)?),
            InputFormat::Chrome => Box::new(ChromeSource::new(self.bytes, self.expected_bytes)?),
            InputFormat::AmdCsv => Box::new(CsvSource::new(self.bytes)?),
            #[cfg(feature = "sqlite")]
            InputFormat::Sqlite => {
                use tracereel_vendor::sqlite::SqliteSource;
                match self.plain_file() {
                    Some(_) => Box::new(SqliteSource::open(&self.name)?),
                    None => Box::new(SqliteSource::from_reader(self.bytes)?),
                }
            }
            #[cfg(not(feature = "sqlite"))]
            InputFormat::Sqlite => return Err(ErrorKind::MissingFeature("sqlite").into()),
        })
    }

    /// Makes it readable more than once. A capture is mapped; anything else is read now, and kept in
    /// memory or, if large, as an unnamed capture in `spill_folder`.
    pub fn trace(self, spill_folder: &Path) -> Result<SharedTrace> {
        let spool = self.spool(spill_folder);
        self.trace_in(&spool, spill_folder)
    }

    /// Like [`trace`](Self::trace), for one of so many that none can stay in memory or hold a file open.
    pub(crate) fn trace_on_disk(self, spill_folder: &Path) -> Result<SharedTrace> {
        let spool = self.spool(spill_folder).on_disk();
        self.trace_in(&spool, spill_folder)
    }

    fn trace_in(self, spool: &Spool, folder: &Path) -> Result<SharedTrace> {
        let Some(capture) = self.mapped_if_current()? else {
            return spool.keep(&mut WithoutOriginal(self.read(folder)?.source));
        };
        refuse_repairs(&self.job, &capture.summary().facts.notes)
            .map_err(|error| error.in_file(&self.name))?;
        Ok(Arc::new(Watched {
            capture,
            name: self.name,
            job: self.job,
        }))
    }

    fn spool(&self, folder: &Path) -> Spool {
        Spool::new(folder, &self.name, &self.job)
    }

    /// The capture, if it is one that can be mapped.
    pub(crate) fn mapped(&self) -> Result<Option<Capture>> {
        let file = self
            .plain_file()
            .filter(|_| self.format == InputFormat::Capture);
        file.map(Capture::from_file)
            .transpose()
            .map_err(|error| error.in_file(&self.name))
    }

    /// That, if its events can be shown as they are stored.
    pub(crate) fn mapped_if_current(&self) -> Result<Option<Capture>> {
        Ok(self
            .mapped()?
            .filter(|capture| !outdated::is_outdated(capture.summary())))
    }
}
