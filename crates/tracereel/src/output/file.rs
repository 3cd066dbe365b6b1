//! Outputs that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use same_file::Handle;
use tempfile::NamedTempFile;
use tracereel_model::{Error, ErrorKind, Obstacle, Result};

use super::terminal::TerminalSafe;
use super::unfinished::Unfinished;
use crate::input::is_standard_stream;
use crate::job::Job;

/// Makes the name of a file survive a power cut.
pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    if cfg!(unix) {
        File::open(folder_of(path))?.sync_all()
    } else {
        Ok(())
    }
}

/// The folder in which an output, and whatever is spilled while making it, is put.
pub fn folder_of(output: &Path) -> PathBuf {
    match output.parent() {
        _ if is_stream(output) => std::env::temp_dir(),
        Some(parent) if !parent.as_os_str().is_empty() => parent.to_owned(),
        _ => PathBuf::from("."),
    }
}

/// Whether `path` is a pipe or a device, which can be written to but not replaced.
pub fn is_stream(path: &Path) -> bool {
    is_standard_stream(path)
        || fs::metadata(path).is_ok_and(|about| !about.is_file() && !about.is_dir())
}

/// The regular file that `path` names, which for `-` is the one behind the `standard` stream.
fn file_at(path: &Path, standard: fn() -> io::Result<Handle>) -> Option<Handle> {
    if is_standard_stream(path) {
        let handle = standard().ok()?;
        return handle
            .as_file()
            .metadata()
            .ok()?
            .is_file()
            .then_some(handle);
    }
    // Opening a pipe would wait for a writer.
    if is_stream(path) {
        None
    } else {
        Handle::from_path(path).ok()
    }
}

/// Refuses an output that would harm an input, or replace something without leave.
pub fn check_target(path: &Path, inputs: &[&Path], job: &Job) -> Result<()> {
    let output = file_at(path, Handle::stdout);
    let refusal = if output.is_some()
        && inputs
            .iter()
            .any(|input| file_at(input, Handle::stdin) == output)
    {
        Error::invalid("the output is also an input")
    } else if is_stream(path) {
        return Ok(());
    } else if !job.overwrite && fs::symlink_metadata(path).is_ok() {
        ErrorKind::OutputExists(Obstacle::File).into()
    } else if !folder_of(path).is_dir() {
        Error::invalid("its folder does not exist")
    } else {
        return Ok(());
    };
    Err(refusal.in_file(path))
}

enum OutputTarget {
    Stream(Box<dyn Write + Send>),
    File(NamedTempFile, Unfinished),
}

impl OutputTarget {
    fn stream(stream: File) -> Self {
        Self::Stream(if stream.is_terminal() {
            Box::new(TerminalSafe(stream))
        } else {
            Box::new(stream)
        })
    }
}

/// A file that takes its name only on [`commit`](Self::commit), or a stream.
pub struct Output {
    destination: OutputTarget,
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
            _ if is_standard_stream(path) => standard_output().map(OutputTarget::stream),
            _ if is_stream(path) => File::options()
                .write(true)
                .open(path)
                .map(OutputTarget::stream),
            _ if path.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            _ => temporary_beside(path, inputs).map(|file| {
                let listed = Unfinished::new(file.path());
                OutputTarget::File(file, listed)
            }),
        };
        let destination = destination.map_err(|error| Error::from(error).in_file(path))?;
        let path = if is_standard_stream(path) {
            Path::new("standard output")
        } else {
            path
        };
        Ok(Self {
            destination,
            path: path.to_owned(),
            overwrite: job.overwrite,
            written: 0,
            modified: None,
        })
    }

    /// Gives the file its name, and tells its size.
    pub fn commit(mut self) -> Result<u64> {
        self.flush()?;
        let OutputTarget::File(file, _listed) = self.destination else {
            return Ok(self.written);
        };
        let persist = || {
            // As with gzip, a file system that refuses the time costs only the time.
            if let Some(modified) = self.modified {
                _ = file.as_file().set_modified(modified);
            }
            // Without a sync, a crash could leave an empty file in place of the one that was replaced.
            if self.path.exists() {
                file.as_file().sync_all()?;
            }
            if self.overwrite {
                file.persist(&self.path)?;
            } else {
                file.persist_noclobber(&self.path)?;
            }
            io::Result::Ok(())
        };
        persist().map_err(|error| Error::from(error).in_file(&self.path))?;
        Ok(self.written)
    }

    fn attempt<T>(
        &mut self,
        action: impl FnOnce(&mut dyn Write) -> io::Result<T>,
    ) -> io::Result<T> {
        let result = match &mut self.destination {
            OutputTarget::Stream(stream) => action(stream),
            OutputTarget::File(file, _) => action(file.as_file_mut()),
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
        const ALL_READ_WRITE: u32 = 0o666;
        const OWNER_READ_WRITE: u32 = 0o600;
        let files = inputs
            .iter()
            .filter_map(|input| fs::metadata(input).ok())
            .filter(fs::Metadata::is_file);
        let mode = files.fold(ALL_READ_WRITE, |mode, input| {
            mode & input.permissions().mode()
        });
        builder.permissions(fs::Permissions::from_mode(mode | OWNER_READ_WRITE));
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
