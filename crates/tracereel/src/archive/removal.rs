//! Deletes a packed trace, but only once it is proved that nothing is lost with it.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use tracereel_model::{Ending, Error, Kind, Result, Severity, Summary};

use crate::input::Input;
use crate::input::restore::restore;
use crate::input::snapshot::Snapshot;
use crate::job::Job;
use crate::output::{folder_of, hold_off_signals, sync_folder_of};

/// Deletes `input`, which was as in `packed` when it was packed into `capture`, whose summary is given.
pub fn remove(input: &Path, packed: &Snapshot, capture: &Path, summary: &Summary) -> Result<()> {
    check_unchanged(input, packed)?;
    check_is_whole_trace(summary)?;
    File::open(capture)?.sync_all()?;
    sync_folder_of(capture)?;
    let compared = check_restores_to(capture, input);
    // A change is the likelier cause of any difference, so it is the one to report.
    check_unchanged(input, packed)?;
    compared?;
    check_no_writer(input)?;
    remove_unless_replaced(input, packed)
}

fn changed() -> Error {
    Error::invalid("it has changed since it was packed")
}

fn check_unchanged(input: &Path, packed: &Snapshot) -> Result<()> {
    if packed.is_at(input) {
        Ok(())
    } else {
        Err(changed())
    }
}

fn check_is_whole_trace(summary: &Summary) -> Result<()> {
    let Some(checkpoint) = summary.checkpoint else {
        return Err(Error::invalid("its capture has no digest"));
    };
    if let Some(damage) = summary.facts.notes.first(Severity::Damaged) {
        return Err(Error::invalid(format!("it is {damage}")));
    }
    let refusal = if checkpoint.ending != Some(Ending::Closed) {
        "it lacks its closing brackets, so it is cut short or still being written"
    } else if !checkpoint.is_exact {
        "UTF-16 text and compressed packets do not unpack to identical bytes"
    } else if !has_trace_data(summary) {
        "it holds no events, so it may be no trace"
    } else {
        return Ok(());
    };
    Err(Error::invalid(refusal))
}

/// Whether there is a timed event of some phase, or a Perfetto packet of a kind that is not read.
fn has_trace_data(summary: &Summary) -> bool {
    let has_phase = summary
        .types
        .keys()
        .any(|name| Some(name.as_str()) != Kind::NONE.name());
    (has_phase && !summary.span().is_none())
        || summary.facts.notes.first(Severity::Untyped).is_some()
}

fn check_restores_to(capture: &Path, input: &Path) -> Result<()> {
    let job = Job::default();
    let mut comparison = Comparison {
        expected: Input::open(input, &job)?.into_bytes(),
        buffer: Vec::new(),
    };
    restore(&mut *Input::open(capture, &job)?.stored()?, &mut comparison)?;
    if comparison.expected.read(&mut [0])? > 0 {
        return Err(changed());
    }
    Ok(())
}

/// Accepts only the bytes that `expected` holds.
struct Comparison<R> {
    expected: R,
    buffer: Vec<u8>,
}

impl<R: Read> Write for Comparison<R> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.clear();
        self.expected
            .by_ref()
            .take(bytes.len() as u64)
            .read_to_end(&mut self.buffer)?;
        if self.buffer == bytes {
            Ok(bytes.len())
        } else {
            Err(io::Error::other(
                "the capture does not unpack to identical bytes",
            ))
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Fails if a process that this user can see has the file open for writing.
pub fn check_no_writer(input: &Path) -> Result<()> {
    match writing_process(input) {
        Some(process) => Err(Error::invalid(format!(
            "process {process} is still writing it"
        ))),
        None => Ok(()),
    }
}

#[cfg(target_os = "linux")]
fn writing_process(path: &Path) -> Option<u32> {
    use std::os::unix::fs::MetadataExt;
    const OWNER_MAY_WRITE: u32 = 0o200;

    let file = path.metadata().ok()?;
    let path = path.canonicalize().ok()?;
    let writes_to_it = |descriptor: fs::DirEntry| {
        // Names come first, since asking about another file can hang on its file system.
        let link = descriptor.path();
        let has_its_name = |target: std::path::PathBuf| target.file_name() == path.file_name();
        let is_for_writing = |link: fs::Metadata| link.mode() & OWNER_MAY_WRITE != 0;
        let is_it = |open: fs::Metadata| open.dev() == file.dev() && open.ino() == file.ino();
        link.read_link().is_ok_and(has_its_name)
            && descriptor.metadata().is_ok_and(is_for_writing)
            && link.metadata().is_ok_and(is_it)
    };
    fs::read_dir("/proc").ok()?.flatten().find_map(|process| {
        let number = process.file_name().to_str()?.parse().ok()?;
        let descriptors = fs::read_dir(process.path().join("fd")).ok()?;
        descriptors.flatten().any(writes_to_it).then_some(number)
    })
}

#[cfg(not(target_os = "linux"))]
fn writing_process(_: &Path) -> Option<u32> {
    None
}

/// Nothing can check a name and delete it in one step, so the file first gets a name that nobody else uses.
fn remove_unless_replaced(input: &Path, packed: &Snapshot) -> Result<()> {
    let _undisturbed = hold_off_signals();
    let mut aside = tempfile::Builder::new()
        .prefix("tracereel-removing-")
        .tempfile_in(folder_of(input))?
        .into_temp_path();
    fs::rename(input, &aside)?;
    aside.disable_cleanup(true);
    if packed.is_at(&aside) {
        return Ok(fs::remove_file(&aside)?);
    }
    match aside.persist_noclobber(input) {
        Ok(()) => Err(changed()),
        Err(failure) => Err(Error::invalid(format!(
            "it was replaced twice, and the file that came between is now {}",
            failure.path.display()
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_takes_the_name_at_the_last_moment_keeps_it() {
        let folder = tempfile::tempdir().unwrap();
        let [trace, new] = ["run.json", "new"].map(|name| folder.path().join(name));
        fs::write(&trace, "old").unwrap();
        let packed = Snapshot::of(File::open(&trace).unwrap()).unwrap();
        fs::write(&new, "new").unwrap();
        let modified = trace.metadata().unwrap().modified().unwrap();
        File::options()
            .write(true)
            .open(&new)
            .unwrap()
            .set_modified(modified)
            .unwrap();
        fs::rename(&new, &trace).unwrap();

        let error = remove_unless_replaced(&trace, &packed).unwrap_err();
        assert_eq!(error.to_string(), "it has changed since it was packed");
        assert_eq!(fs::read_to_string(&trace).unwrap(), "new");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
