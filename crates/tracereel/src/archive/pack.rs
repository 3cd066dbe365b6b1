//! `pack`: a file to a capture that gives the same bytes back.

use std::io;
use std::path::Path;

use tracereel_model::{Digest, Error, ErrorKind, Result, Summary};
use tracereel_perfetto::Keep;
use tracereel_reader::Capture;
use tracereel_timeline::pump;
use tracereel_writer::Writer;

use super::earlier::{self, Earlier};
use super::names::capture_name;
use super::removal;
use super::report::Archived;
use crate::folder::content;
use crate::input::{Input, InputFormat, refuse_repairs};
use crate::job::Job;
use crate::output::{Output, folder_of, is_stream};

/// How to pack.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PackOptions {
    /// Whether to delete the input afterwards. That happens only if it is a whole trace that has not
    /// changed and that nothing is writing to, and once the capture is synced to disk and has been
    /// unpacked and found identical. Otherwise the input stays, and packing fails.
    pub remove_input: bool,
}

/// Packs a Chrome JSON or Perfetto file into a capture. If `output` holds that file already, the job is done.
pub fn pack(input: &Path, output: &Path, options: &PackOptions, job: &Job) -> Result<Archived> {
    let remove_input = options.remove_input;
    let not_removed = |was_packed, cause| {
        Error::from(ErrorKind::NotRemoved {
            was_packed,
            cause: Box::new(cause),
        })
        .in_file(input)
    };
    if remove_input && (is_stream(input) || is_stream(output)) {
        return Err(
            Error::invalid("removing the input needs a file to read and a file to write")
                .in_file(input),
        );
    }
    if remove_input && let Some(done) = packed_and_removed(input, output) {
        return Ok(done);
    }
    let opened = Input::open(input, job)?;
    check_format(&opened)?;
    let snapshot = opened.snapshot()?;
    let is_utf16 = opened.is_utf16();
    if remove_input {
        removal::check_no_writer(input).map_err(|cause| not_removed(false, cause))?;
    }
    let (summary, mut done) = match earlier::find(input, output, job)? {
        // An older capture does not say whether its trace was finished, which removal needs to know.
        Earlier::Same(capture, _) if remove_input && capture.summary().checkpoint.is_none() => {
            write(opened, input, output, &job.overwriting())?
        }
        Earlier::Same(capture, digest) => {
            refuse_repairs(job, &capture.summary().facts.notes)
                .map_err(|error| error.in_file(input))?;
            (capture.summary().clone(), report_earlier(&capture, digest))
        }
        Earlier::Unfinished => write(opened, input, output, &job.overwriting())?,
        Earlier::Nothing => write(opened, input, output, job)?,
    };
    if is_utf16 {
        done.notes
            .remark("UTF-16 text unpacks as the same text in UTF-8");
    }
    match snapshot {
        Some(snapshot) if remove_input => removal::remove(input, &snapshot, output, &summary)
            .map_err(|cause| not_removed(true, cause))?,
        Some(snapshot) if !snapshot.is_at(input) => done
            .notes
            .remark("the file changed while it was being packed"),
        _ => {}
    }
    Ok(done)
}

fn check_format(input: &Input) -> Result<()> {
    let refusal = match input.format() {
        format if format.can_be_packed() => return Ok(()),
        InputFormat::Capture => Error::invalid("this is a capture already"),
        _ => ErrorKind::NotPackable.into(),
    };
    Err(refusal.in_file(input.name()))
}

fn write(opened: Input, input: &Path, output: &Path, job: &Job) -> Result<(Summary, Archived)> {
    let mut writer = Writer::new(Output::create(output, &[input], job)?)?;
    let name = opened.name().to_owned();
    let mut source = opened.stored_keeping(Keep::Bytes, &folder_of(output))?;
    pump(&mut *source, |batch| writer.append(&batch)).map_err(|error| error.in_file(name))?;
    let summary = writer.summary().clone();
    let done = report(&summary, writer.finish()?.commit()?);
    Ok((summary, done))
}

fn report(summary: &Summary, capture_bytes: u64) -> Archived {
    Archived {
        original_bytes: summary
            .checkpoint
            .map_or(0, |checkpoint| checkpoint.digest.bytes),
        capture_bytes,
        events: summary.events(),
        notes: summary.facts.notes.clone(),
        was_packed_earlier: false,
    }
}

fn report_earlier(capture: &Capture, original: Digest) -> Archived {
    Archived {
        original_bytes: original.bytes,
        was_packed_earlier: true,
        ..report(capture.summary(), capture.size_in_bytes())
    }
}

/// The report of an earlier `pack --rm`, if the input is gone and a sound capture lies in its place.
fn packed_and_removed(input: &Path, output: &Path) -> Option<Archived> {
    let is_gone = input
        .symlink_metadata()
        .is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
    if !is_gone || capture_name(input) != output {
        return None;
    }
    let capture = Capture::open(output).ok()?;
    let mut done = report_earlier(&capture, content::digest(output, &Job::default()).ok()?);
    done.notes
        .remark("the file is gone, and its capture is sound");
    Some(done)
}
