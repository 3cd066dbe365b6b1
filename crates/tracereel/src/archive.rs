//! `pack` and `unpack`: a file to a capture, and the same bytes back.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use tracereel_model::{Batch, Error, Notes, Result, Source};
use tracereel_writer::Writer;

use crate::input::{Counted, is_standard_stream};
use crate::output::{Output, is_stream};
use crate::{Input, InputFormat, Job};
use tracereel_model::pump;

/// What packing or unpacking one file did.
#[derive(Clone, Debug, Default)]
pub struct Archived {
    /// The size of the original; for a compressed file, of the bytes inside.
    pub original_bytes: u64,
    /// The size of the capture.
    pub capture_bytes: u64,
    /// The number of events.
    pub events: u64,
    /// What was noticed in the original.
    pub notes: Notes,
}

/// Packs a Chrome JSON or Perfetto file into a capture.
///
/// With `remove_input`, the input is then deleted, but only once the capture is synced to disk and has
/// been unpacked and found identical. Otherwise the input stays, and this fails.
pub fn pack(input: &Path, output: &Path, remove_input: bool, job: &Job) -> Result<Archived> {
    if remove_input && (is_stream(input) || is_stream(output)) {
        return Err(Error::invalid("--rm needs a file to read and a file to write").in_file(input));
    }
    let opened = Input::open(input, job)?;
    match opened.format() {
        InputFormat::Chrome | InputFormat::Perfetto => {}
        InputFormat::Capture => {
            return Err(Error::invalid("this is a capture already").in_file(opened.name()));
        }
        InputFormat::AmdCsv | InputFormat::Sqlite => {
            let message = "this format is imported, not archived, so `unpack` could not give it back; \
                           use `tracereel convert IN OUT.reel`";
            return Err(Error::invalid(message).in_file(opened.name()));
        }
    }
    let is_utf16 = opened.is_utf16();
    let mut writer = Writer::new(Output::create(output, &[input], job)?)?;
    let meter = Job::default();
    let mut source = opened.source_of(|bytes| Box::new(Counted { bytes, job: meter.clone() }))?;
    pump(&mut *source, |batch| writer.append(&batch))?;
    let (events, mut notes) = (writer.summary().events(), writer.summary().facts.notes.clone());
    let capture_bytes = writer.finish()?.commit(remove_input)?;
    if is_utf16 {
        notes.remark("UTF-16 text unpacks as the same text in UTF-8");
    }
    if remove_input {
        remove_if_restorable(input, output).map_err(|error| {
            Error::invalid(format!("packed, but not removed: {}", error.kind)).in_file(input)
        })?;
    }
    Ok(Archived { original_bytes: meter.bytes_read(), capture_bytes, events, notes })
}

fn remove_if_restorable(input: &Path, capture: &Path) -> Result<()> {
    let job = Job::default();
    let original = Input::open(input, &job)?;
    if original.is_utf16() {
        return Err(Error::invalid("UTF-16 text does not unpack to identical bytes"));
    }
    let mut comparison = Comparison { expected: original.into_bytes(), buffer: Vec::new() };
    restore(&mut *Input::open(capture, &job)?.source()?, &mut comparison)?;
    if comparison.expected.read(&mut [0])? > 0 {
        return Err(Error::invalid("it has grown since it was packed"));
    }
    Ok(fs::remove_file(input)?)
}

/// Accepts only the bytes that `expected` holds.
struct Comparison<R> {
    expected: R,
    buffer: Vec<u8>,
}

impl<R: Read> Write for Comparison<R> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.clear();
        self.expected.by_ref().take(bytes.len() as u64).read_to_end(&mut self.buffer)?;
        if self.buffer == bytes {
            Ok(bytes.len())
        } else {
            Err(io::Error::other("the capture does not unpack to identical bytes"))
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes the bytes from which a capture was packed.
pub fn unpack(input: &Path, output: &Path, job: &Job) -> Result<Archived> {
    let opened = Input::open(input, job)?;
    let name = opened.name().to_owned();
    if opened.format() != InputFormat::Capture {
        return Err(Error::invalid("not a capture; `tracereel pack` makes one").in_file(name));
    }
    // Mapping checks the index, so that a cut capture is refused before a pipe gets any of it.
    if opened.mapped()?.is_some_and(|capture| capture.summary().original.is_none()) {
        return Err(no_original().in_file(name));
    }
    let mut output = Output::create(output, &[input], job)?;
    let restored = restore(&mut *opened.source()?, &mut output).map_err(|error| error.in_file(name))?;
    let capture_bytes = if is_standard_stream(input) { job.bytes_read() } else { fs::metadata(input)?.len() };
    Ok(Archived { original_bytes: output.commit(false)?, capture_bytes, ..restored })
}

fn no_original() -> Error {
    Error::invalid(
        "this capture was recorded or edited, so it has no original to give back; use `tracereel convert`",
    )
}

pub(crate) fn restore(source: &mut dyn Source, output: &mut (dyn Write + Send)) -> Result<Archived> {
    let (mut restored, mut batches) = (Archived::default(), 0);
    pump(source, |batch: Batch| {
        batches += 1;
        restored.events += batch.len() as u64;
        restore_batch(&batch, output)
    })?;
    if batches == 0 { Err(no_original()) } else { Ok(restored) }
}

pub(crate) fn restore_batch(batch: &Batch, output: &mut (dyn Write + Send)) -> Result<()> {
    match batch.original.as_ref().map(|section| &*section.name) {
        Some(tracereel_chrome::FORMAT) => tracereel_chrome::restore(batch, output),
        Some(tracereel_perfetto::FORMAT) => tracereel_perfetto::restore(batch, output),
        Some(other) => {
            Err(Error::invalid(format!("this build cannot restore {other:?} files; upgrade tracereel")))
        }
        None => Err(no_original()),
    }
}
