//! Where a capture goes. Whatever was there stays as it is until there is something to write.

use std::fs::{self, File, Permissions};
use std::io;
use std::path::{Path, PathBuf};

pub enum Destination {
    /// A pipe or a device.
    Stream(File),
    /// An empty file, made to hold the name.
    Claimed(File, PathBuf),
    /// A file that is to be replaced, with the links in its path resolved.
    Occupied(PathBuf, Permissions),
}

impl Destination {
    /// Makes sure that `path` can be written. Fails with `AlreadyExists` if it is taken and may not be replaced.
    pub fn prepare(path: &Path, may_replace: bool) -> io::Result<Self> {
        match path.metadata() {
            Ok(about) if !about.is_file() => File::options().write(true).open(path).map(Self::Stream),
            Ok(about) if may_replace => {
                let path = path.canonicalize()?;
                tempfile::tempfile_in(folder_of(&path)).map_err(|error| error.kind())?;
                Ok(Self::Occupied(path, about.permissions()))
            }
            _ => Ok(Self::Claimed(File::create_new(path)?, path.to_owned())),
        }
    }

    /// Whether opening it would cost an earlier file.
    pub fn is_occupied(&self) -> bool {
        matches!(self, Self::Occupied(..))
    }

    /// The file to write. An earlier one is replaced by renaming, since another command may have it mapped.
    pub fn open(self) -> io::Result<File> {
        match self {
            Self::Stream(file) | Self::Claimed(file, _) => Ok(file),
            Self::Occupied(path, permissions) => {
                let new = tempfile::Builder::new()
                    .prefix(".tracereel-")
                    .suffix(".tmp")
                    .tempfile_in(folder_of(&path))?;
                new.as_file().set_permissions(permissions)?;
                Ok(new.persist(path)?)
            }
        }
    }

    /// Leaves things as they were before [`prepare`](Self::prepare).
    pub fn abandon(self) {
        if let Self::Claimed(_, path) = self {
            _ = fs::remove_file(path);
        }
    }
}

fn folder_of(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}
