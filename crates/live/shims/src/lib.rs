//! The two pieces of native code behind `record` and `replay`, and what they agree on with the rest.
//!
//! - The **recorder** is a shared library that Kokkos, an OpenMP runtime or the OpenCL loader loads. It
//!   copies each callback into a [`ring`] in shared memory.
//! - The **player** is a program that loads a tool, supplies its clock, and makes the calls that it
//!   reads from standard input.
//!
//! Neither has dependencies. Both are compiled by the build script and embedded here.

pub mod callbacks;
pub mod ring;
pub mod wire;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// One embedded file.
pub struct Shim {
    file_name: &'static str,
    bytes: &'static [u8],
}

/// The library that a recorded program loads.
pub static RECORDER: Shim = Shim {
    file_name: "libtracereel-recorder.so",
    bytes: include_bytes!(concat!(env!("OUT_DIR"), "/recorder")),
};

/// The program in which a tool runs. Tools name their output after it.
pub static PLAYER: Shim =
    Shim { file_name: "tracereel-replay", bytes: include_bytes!(concat!(env!("OUT_DIR"), "/player")) };

impl Shim {
    /// Writes the file into a new private folder in `parent`, which is removed when it is dropped.
    ///
    /// # Errors
    /// Fails on a platform for which no shims are built, or if the temporary folder is not writable.
    pub fn unpack(&self, parent: &Path) -> io::Result<(TempDir, PathBuf)> {
        if self.bytes.is_empty() {
            let cause = "recording, and replay into a tool, need 64-bit Linux with glibc";
            return Err(io::Error::new(io::ErrorKind::Unsupported, cause));
        }
        let parent = std::path::absolute(parent)?;
        let unpacked = private_folder(&parent).and_then(|folder| {
            let path = folder.path().join(self.file_name);
            let mut options = std::fs::File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o700);
            options.write(true).create_new(true).open(&path)?.write_all(self.bytes)?;
            Ok((folder, path))
        });
        unpacked.map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("{}: {error}; set TMPDIR to another folder", parent.display()),
            )
        })
    }
}

/// A new folder in `parent` that only this user can enter.
pub fn private_folder(parent: &Path) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("tracereel-").tempdir_in(parent)
}
