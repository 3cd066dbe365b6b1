//! `pack`: a file to a capture that gives the same bytes back.

use std::io;
use std::path::Path;

use tracereel_model::{Digest, Ending, Error, ErrorKind, Result, Summary, pump};
use tracereel_reader::Capture;
use tracereel_writer::Writer;

use crate::files::capture_name;
use crate::input::refuse_repairs;
use crate::output::{Output, is_stream};
use crate::{Archived, Input, InputFormat, Job, content, removal};

/// Packs a Chrome JSON or Perfetto file into a capture. If `output` holds that file already, the job is done.
///
/// With `remove_input`, the input is then deleted, but only if it is a whole trace that has not changed
/// and that nothing is writing to, and once the capture is synced to disk and has been unpacked and
/// found identical. Otherwise the input stays, and this fails.
pub fn pack(input: &Path, output: &Path, remove_input: bool, job: &Job) -> Result<Archived> {
    if remove_input && (is_stream(input) || is_stream(output)) {
        return Err(Error::invalid("--rm needs a file to read and a file to write").in_file(input));
    }
    if remove_input && let Some(done) = packed_and_removed(input, output) {
        return Ok(done);
    }
    let opened = Input::open(input, job)?;
    check_format(&opened)?;
    let snapshot = opened.snapshot()?;
    let is_utf16 = opened.is_utf16();
    if remove_input {
        removal::check_no_writer(input)
            .map_err(|cause| refusal("neither packed nor removed", input, &cause))?;
    }
    let (summary, mut done) = match find_earlier(input, output, job)? {
        // An older capture does not say whether its trace was finished, which removal needs to know.
        Earlier::Same(capture, _) if remove_input && capture.summary().checkpoint.is_none() => {
            write(opened, input, output, &job.overwriting())?
        }
        Earlier::Same(capture, digest) => {
            refuse_repairs(job, &capture.summary().facts.notes).map_err(|error| error.in_file(input))?;
            (capture.summary().clone(), report_earlier(&capture, digest))
        }
        Earlier::Unfinished => write(opened, input, output, &job.overwriting())?,
        Earlier::Nothing => write(opened, input, output, job)?,
    };
    if is_utf16 {
        done.notes.remark("UTF-16 text unpacks as the same text in UTF-8");
    }
    match snapshot {
        Some(snapshot) if remove_input => removal::remove(input, &snapshot, output, &summary)
            .map_err(|cause| refusal("packed, but not removed", input, &cause))?,
        Some(snapshot) if !snapshot.is_at(input) => {
            done.notes.remark("the file changed while it was being packed")
        }
        _ => {}
    }
    Ok(done)
}

fn refusal(outcome: &str, input: &Path, cause: &Error) -> Error {
    Error::invalid(format!("{outcome}: {}", cause.kind)).in_file(input)
}

fn check_format(input: &Input) -> Result<()> {
    let refusal = match input.format() {
        InputFormat::Chrome | InputFormat::Perfetto => return Ok(()),
        InputFormat::Capture => "this is a capture already",
        InputFormat::AmdCsv | InputFormat::Sqlite => {
            "this format is imported, not archived, so `unpack` could not give it back; \
             use `tracereel convert IN OUT.reel`"
        }
    };
    Err(Error::invalid(refusal).in_file(input.name()))
}

fn write(opened: Input, input: &Path, output: &Path, job: &Job) -> Result<(Summary, Archived)> {
    let mut writer = Writer::new(Output::create(output, &[input], job)?)?;
    let name = opened.name().to_owned();
    pump(&mut *opened.source()?, |batch| writer.append(&batch)).map_err(|error| error.in_file(name))?;
    let summary = writer.summary().clone();
    let done = report(&summary, writer.finish()?.commit()?);
    Ok((summary, done))
}

fn report(summary: &Summary, capture_bytes: u64) -> Archived {
    Archived {
        original_bytes: summary.checkpoint.map_or(0, |checkpoint| checkpoint.digest.bytes),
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
    let is_gone = input.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
    if !is_gone || capture_name(input) != output {
        return None;
    }
    let capture = Capture::open(output).ok()?;
    let mut done = report_earlier(&capture, content::digest(output, &Job::default()).ok()?);
    done.notes.remark("the file is gone, and its capture is sound");
    Some(done)
}

/// What an earlier `pack` has left at the output.
enum Earlier {
    /// No capture, or one that may be replaced.
    Nothing,
    /// A capture of the input as it is now.
    Same(Box<Capture>, Digest),
    /// A capture of the input from before its producer had finished it, which holds nothing else.
    Unfinished,
}

/// # Errors
/// Fails if a capture of anything else is in the way.
fn find_earlier(input: &Path, output: &Path, job: &Job) -> Result<Earlier> {
    if job.overwrite || is_stream(input) || is_stream(output) {
        return Ok(Earlier::Nothing);
    }
    let existing = Input::open(output, job).ok().filter(|existing| existing.format() == InputFormat::Capture);
    let Some(existing) = existing else { return Ok(Earlier::Nothing) };
    let trace = input.display();
    let in_the_way = |what: String| {
        let remedy = "name another output to keep both, or use -f to replace it";
        Error::invalid(format!("the output exists already, and {what}; {remedy}")).in_file(output)
    };
    let unreadable = |error: Error| match error.kind {
        ErrorKind::Interrupted => error,
        cause => in_the_way(format!("cannot be compared with {trace} ({cause})")),
    };
    let different = || in_the_way(format!("holds a different run from {trace}"));
    let Some(capture) = existing.mapped().map_err(unreadable)? else { return Ok(Earlier::Nothing) };
    if !capture.summary().has_original() {
        return Err(different());
    }
    let held = content::digest(output, job).map_err(unreadable)?;
    if content::digest(input, job)? == held {
        return Ok(Earlier::Same(Box::new(capture), held));
    }
    if !content::starts_with(input, held, job)? {
        return Err(different());
    }
    match capture.summary().checkpoint.and_then(|checkpoint| checkpoint.ending) {
        Some(Ending::Open) => Ok(Earlier::Unfinished),
        _ => Err(in_the_way(format!("holds a different run from {trace}, or only the start of this one"))),
    }
}
