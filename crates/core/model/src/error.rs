//! Failures. They say what is wrong, and leave it to a front end to say which of its options would help.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

/// The result of reading, writing or converting a trace.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with the file and byte at which it happened where those are known.
#[derive(Debug)]
pub struct Error {
    /// The file at fault.
    pub path: Option<PathBuf>,
    /// The byte at fault. In a gzip or zstd file it counts decompressed bytes.
    pub offset: Option<u64>,
    /// What went wrong.
    pub kind: ErrorKind,
}

/// What went wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system refused a read or a write.
    #[error(transparent)]
    Io(io::Error),
    /// A capture ends before its index does.
    #[error("the capture is cut short")]
    Truncated,
    /// A capture's bytes are not the ones that were written.
    #[error("the capture is corrupt ({0})")]
    Corrupt(String),
    /// One bit of a capture is wrong, and its checksum tells which. Only a scan for damage finds this out.
    #[error("bit {bit} is flipped")]
    FlippedBit {
        /// Its place in the byte, from 0 for the lowest.
        bit: u8,
    },
    /// A capture passes its checksums, yet does not restore the bytes that were packed.
    #[error(
        "the capture does not restore the bytes that were packed, though it passes its checksums; \
         keep it, and report this as a fault in tracereel"
    )]
    WrongOriginal,
    /// A capture was written in a later format.
    #[error(
        "format {found} is newer than this build reads ({supported}); upgrade tracereel to open it"
    )]
    TooNew {
        /// The capture's format version.
        found: u16,
        /// The latest version that this build reads.
        supported: u16,
    },
    /// The input is past one of the [`limits`](crate::limits).
    #[error("{what} is past the limit of {limit}")]
    Limit {
        /// What is too large.
        what: &'static str,
        /// The most that is allowed.
        limit: usize,
    },
    /// The input is in no format that can be read.
    #[error("not a trace: {0}")]
    NotATrace(NotATrace),
    /// A capture was called for, and the input is some other trace.
    #[error("not a capture")]
    NotACapture,
    /// The input can be converted, but not packed.
    #[error("this format is imported, not archived, so it could not be given back")]
    NotPackable,
    /// A capture does not hold all of a file.
    #[error(
        "this capture was recorded, edited or recovered in part, so it has no original to give back"
    )]
    NoOriginal,
    /// The input needs a repair, and the caller allows none.
    #[error("refused, since reading is strict: {0}")]
    NeedsRepair(String),
    /// A selection takes nothing. The text lists what there is.
    #[error("the selection matches nothing; {0}")]
    NoMatch(String),
    /// Something is where the output should go, and the caller has not allowed replacing it.
    #[error("the output exists already{0}")]
    OutputExists(Obstacle),
    /// The caller has to name the output, for the reason given.
    #[error("{0}, so the output needs a name")]
    OutputUnnamed(&'static str),
    /// A trace that was to be removed after packing is still there.
    #[error("{}: {}", if *was_packed { "packed, but not removed" } else { "neither packed nor removed" }, cause.kind)]
    NotRemoved {
        /// Whether its capture was written.
        was_packed: bool,
        /// Why removing it would not be safe.
        cause: Box<Error>,
    },
    /// The program was built without this feature of the `tracereel` crate.
    #[error("this build lacks the feature {0:?}")]
    MissingFeature(&'static str),
    /// The input is not what it has to be, or the request cannot be met.
    #[error("{0}")]
    Invalid(String),
    /// The caller asked for the work to stop.
    #[error("interrupted")]
    Interrupted,
}

/// Why an input is no trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotATrace {
    /// It has no bytes, or only white space.
    #[error("the file is empty")]
    Empty,
    /// It is in some other format.
    #[error("its format is not one that tracereel reads")]
    OtherFormat,
    /// It is JSON, as a configuration file is.
    #[error("the JSON has no trace events")]
    OtherJson,
}

/// What is where an output should go.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// Any file.
    #[error("")]
    File,
    /// A capture of something other than this trace.
    #[error(", and holds a different run from {}", .0.display())]
    OtherRun(PathBuf),
    /// A capture of a finished trace with which this one starts.
    #[error(", and holds a different run from {}, or only the start of this one", .0.display())]
    OtherRunOrStart(PathBuf),
    /// A capture that cannot be read.
    #[error(", and cannot be compared with {} ({})", trace.display(), cause.kind)]
    Unreadable {
        /// The trace that was to be packed.
        trace: PathBuf,
        /// What is wrong with the capture.
        cause: Box<Error>,
    },
}

impl Error {
    /// An [`ErrorKind::Invalid`].
    pub fn invalid(message: impl Into<String>) -> Self {
        ErrorKind::Invalid(message.into()).into()
    }

    /// An [`ErrorKind::Corrupt`].
    #[cold]
    pub fn corrupt(cause: impl Into<String>) -> Self {
        ErrorKind::Corrupt(cause.into()).into()
    }

    /// An [`ErrorKind::Limit`].
    pub fn limit(what: &'static str, limit: usize) -> Self {
        ErrorKind::Limit { what, limit }.into()
    }

    /// Names the file, unless one is named already.
    #[must_use]
    pub fn in_file(mut self, path: impl AsRef<Path>) -> Self {
        self.path.get_or_insert_with(|| path.as_ref().to_owned());
        self
    }

    /// Names the byte, unless one is named already.
    #[must_use]
    pub fn at(mut self, offset: u64) -> Self {
        self.offset.get_or_insert(offset);
        self
    }

    /// Whether whoever was reading the output has gone.
    pub fn is_broken_pipe(&self) -> bool {
        matches!(&self.kind, ErrorKind::Io(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", path.display())?;
        }
        if let Some(offset) = self.offset {
            write!(f, "byte {offset}: ")?;
        }
        self.kind.fmt(f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match &self.kind {
            ErrorKind::Io(cause) => Some(cause),
            ErrorKind::NotRemoved { cause, .. }
            | ErrorKind::OutputExists(Obstacle::Unreadable { cause, .. }) => Some(cause),
            _ => None,
        }
    }
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self {
            path: None,
            offset: None,
            kind,
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // Readers and writers that know their file pass a whole `Error` through `io::Error`.
        error
            .downcast()
            .unwrap_or_else(|error| ErrorKind::Io(error).into())
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use super::*;

    #[test]
    fn an_error_names_its_file_and_byte_and_keeps_its_cause() {
        let error = Error::from(io::Error::other("disk on fire"))
            .at(7)
            .in_file("a.reel");
        assert_eq!(error.to_string(), "a.reel: byte 7: disk on fire");
        assert!(error.source().is_some_and(|cause| cause.is::<io::Error>()));
    }
}
