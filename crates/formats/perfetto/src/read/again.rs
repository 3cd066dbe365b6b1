//! Reads a stream more than once.

use std::io::{self, Read, Seek, Write};
use std::path::Path;

use tempfile::SpooledTempFile;

/// A copy stays in memory up to this size, which is more than one batch's packets.
const MEMORY_BYTES: usize = 32 << 20;

/// Keeps a copy of what is read.
pub struct Copying<R> {
    input: R,
    copy: SpooledTempFile,
    /// Whether the input was compressed, and that was cut short.
    is_cut: bool,
}

impl<R: Read> Copying<R> {
    pub fn new(input: R, folder: &Path) -> Self {
        Self {
            input,
            copy: tempfile::spooled_tempfile_in(MEMORY_BYTES, folder),
            is_cut: false,
        }
    }

    /// A stream that gives the same bytes, and ends in the same way.
    pub fn again(self) -> io::Result<Copied> {
        let mut copied = Copied {
            copy: self.copy,
            is_cut: self.is_cut,
        };
        copied.rewind()?;
        Ok(copied)
    }
}

impl<R: Read> Read for Copying<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self
            .input
            .read(buffer)
            .inspect_err(|error| self.is_cut |= error.kind() == io::ErrorKind::UnexpectedEof)?;
        self.copy.write_all(&buffer[..count])?;
        Ok(count)
    }
}

pub struct Copied {
    copy: SpooledTempFile,
    is_cut: bool,
}

impl Copied {
    pub fn rewind(&mut self) -> io::Result<()> {
        self.copy.rewind()
    }
}

impl Read for Copied {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.copy.read(buffer)? {
            0 if self.is_cut => Err(io::ErrorKind::UnexpectedEof.into()),
            count => Ok(count),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Broken;

    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }

    fn read_all(input: &mut impl Read) -> (Vec<u8>, io::ErrorKind) {
        let mut bytes = Vec::new();
        let error = input.read_to_end(&mut bytes).unwrap_err();
        (bytes, error.kind())
    }

    #[test]
    fn a_stream_that_was_cut_short_is_cut_short_again() {
        let mut first = Copying::new(b"abc".chain(Broken), &std::env::temp_dir());
        let expected = read_all(&mut first);
        assert_eq!(read_all(&mut first.again().unwrap()), expected);
    }
}
