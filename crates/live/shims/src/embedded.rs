//! The compiled shims, and how they get onto the disk.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// No other user may swap the code that is about to run, or read a program's calls.
#[cfg(unix)]
const OWNER_ONLY: u32 = 0o700;

/// One embedded file.
pub struct Shim {
    file_name: &'static str,
    /// Empty on a platform for which no shims are built.
    bytes: &'static [u8],
}

/// The library that a recorded program loads.
pub static RECORDER: Shim = Shim {
    file_name: "libtracereel-recorder.so",
    bytes: include_bytes!(concat!(env!("OUT_DIR"), "/recorder")),
};

/// The program in which a tool runs. Tools name their output after it.
pub static PLAYER: Shim = Shim {
    file_name: "tracereel-replay",
    bytes: include_bytes!(concat!(env!("OUT_DIR"), "/player")),
};

impl Shim {
    /// Writes the file into a new private folder in `parent`, which is removed when it is dropped.
    ///
    /// # Errors
    /// Fails on a platform for which no shims are built, or if `parent` is not writable.
    pub fn unpack(&self, parent: &Path) -> io::Result<(TempDir, PathBuf)> {
        if self.bytes.is_empty() {
            let cause = "recording, and replay into a tool, need 64-bit Linux with glibc";
            return Err(io::Error::new(io::ErrorKind::Unsupported, cause));
        }
        let parent = std::path::absolute(parent)?;
        let with_remedy = |error: io::Error| {
            let parent = parent.display();
            let message = format!("{parent}: {error}; set TMPDIR to another folder");
            io::Error::new(error.kind(), message)
        };
        let folder = private_folder(&parent).map_err(with_remedy)?;
        let path = folder.path().join(self.file_name);
        self.write_to(&path).map_err(with_remedy)?;
        Ok((folder, path))
    }

    fn write_to(&self, path: &Path) -> io::Result<()> {
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, OWNER_ONLY);
        options.open(path)?.write_all(self.bytes)
    }
}

/// A new folder in `parent` that only this user can enter.
pub fn private_folder(parent: &Path) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(OWNER_ONLY));
    builder.prefix("tracereel-").tempdir_in(parent)
}
