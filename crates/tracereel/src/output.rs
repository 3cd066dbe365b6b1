//! Outputs that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use same_file::Handle;
use tempfile::NamedTempFile;
use tracereel_model::{Error, Result};

use crate::Job;
use crate::input::is_standard_stream;
use crate::terminal::TerminalSafe;

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the temporary files of every output under way. For a program that is about to exit on a
/// signal: whoever starts or ends an output afterwards waits for ever.
pub fn discard_unfinished_outputs() {
    let paths = unfinished();
    for path in paths.iter() {
        _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
    }
    std::mem::forget(paths);
}

/// Makes [`discard_unfinished_outputs`], and so the exit that follows it, wait while the result lives.
pub(crate) fn hold_off_signals() -> impl Sized {
    unfinished()
}

/// Makes the name of a file survive a power cut.
pub(crate) fn sync_folder_of(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder_of(path))?.sync_all() } else { Ok(()) }
}

/// Lists a temporary path as unfinished for as long as it lives.
pub(crate) struct Unfinished(PathBuf);

impl Unfinished {
    pub fn new(path: &Path) -> Self {
        unfinished().push(path.to_owned());
        Self(path.to_owned())
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        unfinished().retain(|path| *path != self.0);
    }
}

/// The folder in which an output, and whatever is spilled while making it, is put.
pub(crate) fn folder_of(output: &Path) -> PathBuf {
    match output.parent() {
        _ if is_stream(output) => std::env::temp_dir(),
        Some(parent) if !parent.as_os_str().is_empty() => parent.to_owned(),
        _ => PathBuf::from("."),
    }
}

/// Whether `path` is a pipe or a device, which can be written to but not replaced.
pub(crate) fn is_stream(path: &Path) -> bool {
    is_standard_stream(path) || fs::metadata(path).is_ok_and(|about| !about.is_file() && !about.is_dir())
}

/// Refuses an output that would harm an input, or replace something without leave.
pub(crate) fn check_target(path: &Path, inputs: &[&Path], job: &Job) -> Result<()> {
    let handle = |path: &Path, standard: fn() -> io::Result<Handle>| match path {
        _ if is_standard_stream(path) => {
            standard().ok().filter(|handle| handle.as_file().metadata().is_ok_and(|about| about.is_file()))
        }
        _ => (!is_stream(path)).then(|| Handle::from_path(path).ok())?,
    };
    let refusal = match handle(path, Handle::stdout) {
        Some(output) if inputs.iter().any(|input| handle(input, Handle::stdin).as_ref() == Some(&output)) => {
            "the output is also an input"
        }
        _ if is_stream(path) => return Ok(()),
        _ if !job.overwrite && fs::symlink_metadata(path).is_ok() => {
            "the output exists already; use -f to replace it"
        }
        _ if !folder_of(path).is_dir() => "its folder does not exist",
        _ => return Ok(()),
    };
    Err(Error::invalid(refusal).in_file(path))
}

enum Destination {
    Stream(Box<dyn Write + Send>),
    File(NamedTempFile, Unfinished),
}

impl Destination {
    fn stream(stream: File) -> Self {
        Self::Stream(if stream.is_terminal() { Box::new(TerminalSafe(stream)) } else { Box::new(stream) })
    }
}

/// A file that takes its name only on [`commit`](Self::commit), or a stream.
pub(crate) struct Output {
    destination: Destination,
    path: PathBuf,
    overwrite: bool,
    written: u64,
    /// The modification time that the file is to have.
    pub modified: Option<SystemTime>,
}

impl Output {
    /// Starts an output that is no more widely readable than any of `inputs`.
    pub fn create(path: &Path, inputs: &[&Path], job: &Job) -> Result<Self> {
        check_target(path, inputs, job)?;
        let destination = match path {
            _ if is_standard_stream(path) => standard_output().map(Destination::stream),
            _ if is_stream(path) => File::options().write(true).open(path).map(Destination::stream),
            _ if path.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            _ => temporary_beside(path, inputs).map(|file| {
                let listed = Unfinished::new(file.path());
                Destination::File(file, listed)
            }),
        };
        let destination = destination.map_err(|error| Error::from(error).in_file(path))?;
        let path = if is_standard_stream(path) { Path::new("standard output") } else { path };
        Ok(Self { destination, path: path.to_owned(), overwrite: job.overwrite, written: 0, modified: None })
    }

    /// Gives the file its name, and tells its size.
    pub fn commit(mut self) -> Result<u64> {
        self.flush()?;
        let Destination::File(file, _listed) = self.destination else { return Ok(self.written) };
        let persist = || {
            // As with gzip, a file system that refuses the time costs only the time.
            if let Some(modified) = self.modified {
                _ = file.as_file().set_modified(modified);
            }
            // Without a sync, a crash could leave an empty file in place of the one that was replaced.
            if self.path.exists() {
                file.as_file().sync_all()?;
            }
            if self.overwrite { file.persist(&self.path) } else { file.persist_noclobber(&self.path) }?;
            io::Result::Ok(())
        };
        persist().map_err(|error| Error::from(error).in_file(&self.path))?;
        Ok(self.written)
    }

    fn attempt<T>(&mut self, action: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
        let result = match &mut self.destination {
            Destination::Stream(stream) => action(stream),
            Destination::File(file, _) => action(file.as_file_mut()),
        };
        result.map_err(|error| io::Error::new(error.kind(), Error::from(error).in_file(&self.path)))
    }
}

/// Standard output without its line buffer, which would make two writes of every block of text.
fn standard_output() -> io::Result<File> {
    io::stdout().flush()?;
    Handle::stdout()?.as_file().try_clone()
}

fn temporary_beside(path: &Path, inputs: &[&Path]) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let files = inputs.iter().filter_map(|input| fs::metadata(input).ok()).filter(fs::Metadata::is_file);
        let mode = files.fold(0o666, |mode, input| mode & input.permissions().mode());
        builder.permissions(fs::Permissions::from_mode(mode | 0o600));
    }
    // The library's own message would name the temporary file, which means nothing to the user.
    builder
        .prefix(".tracereel-")
        .suffix(".tmp")
        .tempfile_in(folder_of(path))
        .map_err(|error| error.kind().into())
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|output| output.write_all(bytes))?;
        self.written += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|output| output.flush())
    }
}
