//! Where a capture goes. Whatever was there stays as it is until there is something to write.

use std::fs::{self, File, Permissions};
use std::io;
use std::path::{Path, PathBuf};

pub enum Reservation {
    /// A pipe or a device.
    Stream(File),
    /// An empty file, made to hold the name.
    Claimed { file: File, path: PathBuf },
    /// A file that is to be replaced, with the links in its path resolved.
    Occupied {
        path: PathBuf,
        permissions: Permissions,
    },
}

impl Reservation {
    /// Makes sure that `path` can be written. Fails with `AlreadyExists` if it is taken and may
    /// not be replaced.
    pub fn prepare(path: &Path, may_replace: bool) -> io::Result<Self> {
        match path.metadata() {
            Ok(about) if !about.is_file() => {
                File::options().write(true).open(path).map(Self::Stream)
            }
            Ok(about) if may_replace => {
                let path = path.canonicalize()?;
                check_writable(folder_of(&path))?;
                let permissions = about.permissions();
                Ok(Self::Occupied { path, permissions })
            }
            _ => Ok(Self::Claimed {
                file: File::create_new(path)?,
                path: path.to_owned(),
            }),
        }
    }

    /// Whether opening it would cost an earlier file.
    pub fn is_occupied(&self) -> bool {
        matches!(self, Self::Occupied { .. })
    }

    /// The file to write. An earlier one is replaced by renaming, since another command may have it
    /// mapped.
    pub fn open(self) -> io::Result<File> {
        match self {
            Self::Stream(file) | Self::Claimed { file, .. } => Ok(file),
            Self::Occupied { path, permissions } => {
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
        if let Self::Claimed { path, .. } = self {
            _ = fs::remove_file(path);
        }
    }
}

/// Makes sure that files can be made in a folder.
pub fn check_writable(folder: &Path) -> io::Result<()> {
    match tempfile::tempfile_in(folder) {
        Ok(_) => Ok(()),
        // The whole error would name a temporary file that the user never asked for.
        Err(error) => Err(error.kind().into()),
    }
}

fn folder_of(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use super::*;

    #[test]
    fn a_claimed_name_is_taken_until_it_is_abandoned() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.reel");
        let claim = Reservation::prepare(&path, false).unwrap();
        let refusal = Reservation::prepare(&path, false).err().unwrap();
        assert_eq!(refusal.kind(), io::ErrorKind::AlreadyExists);
        claim.abandon();
        assert!(!path.exists());
    }

    #[test]
    fn a_file_is_replaced_only_when_opened_and_stays_whole_for_its_readers() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.reel");
        fs::write(&path, "earlier").unwrap();
        Reservation::prepare(&path, true).unwrap().abandon();
        let mut reader = File::open(&path).unwrap();

        let mut new = Reservation::prepare(&path, true).unwrap().open().unwrap();
        new.write_all(b"later").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "later");
        let mut read = String::new();
        reader.read_to_string(&mut read).unwrap();
        assert_eq!(read, "earlier");
    }
}
