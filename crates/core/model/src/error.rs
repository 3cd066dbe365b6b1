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
    #[error("{0}")]
    Io(io::Error),
    /// A capture ends before its index does.
    #[error("the capture is cut short; copy it again, or run `tracereel recover` to keep its whole chunks")]
    Truncated,
    /// A capture's bytes are not the ones that were written.
    #[error(
        "the capture is corrupt ({0}); copy it again, or run `tracereel recover`, \
         which mends a flipped bit and keeps every intact chunk"
    )]
    Corrupt(String),
    /// One bit of a capture is wrong, and its checksum tells which. Only a scan for damage finds this out.
    #[error("bit {bit} is flipped; `tracereel recover` mends it")]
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
    #[error("format {found} is newer than this build reads ({supported}); upgrade tracereel to open it")]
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
    NotATrace(&'static str),
    /// The input is not what it has to be, or the request cannot be met.
    #[error("{0}")]
    Invalid(String),
    /// The caller asked for the work to stop.
    #[error("interrupted")]
    Interrupted,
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

impl std::error::Error for Error {}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self { path: None, offset: None, kind }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // Readers and writers that know their file pass a whole `Error` through `io::Error`.
        error.downcast().unwrap_or_else(|error| ErrorKind::Io(error).into())
    }
}
