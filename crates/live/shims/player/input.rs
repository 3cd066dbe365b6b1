//! Reads records from a pipe.

use std::ffi::{c_int, c_void};
use std::io;
use std::os::fd::{AsFd, AsRawFd};

use crate::outcome::fail;
use crate::wire::{WORD_BYTES, WireRecord};

/// The least that one read asks for: twice what `replay` writes at a time.
const READ_WORDS: usize = 1 << 15;

// SAFETY: this is the C library's signature.
unsafe extern "C" {
    fn read(file: c_int, buffer: *mut c_void, bytes: usize) -> isize;
}

/// The records that arrive through a pipe, whose reads can end anywhere, even within a word.
pub struct CallStream<P> {
    pipe: P,
    buffer: Vec<u64>,
    /// Where the next record starts.
    next_word: usize,
    filled_bytes: usize,
}

impl<P: AsFd> CallStream<P> {
    pub fn new(pipe: P) -> Self {
        Self {
            pipe,
            buffer: Vec::new(),
            next_word: 0,
            filled_bytes: 0,
        }
    }

    /// The next record; none at the end of the input.
    #[inline]
    pub fn next(&mut self) -> Option<WireRecord<'_>> {
        while !self.has_whole_record() {
            if !self.refill() {
                return None;
            }
        }
        let record = WireRecord::first_of(&self.buffer[self.next_word..])?;
        self.next_word += record.words().len();
        Some(record)
    }

    #[inline]
    fn has_whole_record(&self) -> bool {
        let unread = &self.buffer[self.next_word..self.filled_bytes / WORD_BYTES];
        WireRecord::first_of(unread).is_some()
    }

    /// Moves what is unread to the front and reads more. Tells whether the input goes on.
    #[cold]
    fn refill(&mut self) -> bool {
        let filled_words = self.filled_bytes.div_ceil(WORD_BYTES);
        self.buffer.copy_within(self.next_word..filled_words, 0);
        self.filled_bytes -= self.next_word * WORD_BYTES;
        self.next_word = 0;

        let wanted_words = self.filled_bytes / WORD_BYTES + READ_WORDS;
        if self.buffer.len() < wanted_words {
            self.buffer.resize(wanted_words, 0);
        }
        match self.read_more() {
            Ok(0) => return false,
            Ok(bytes) => self.filled_bytes += bytes,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => fail(&format!("cannot read the calls: {error}")),
        }
        true
    }

    /// Reads straight into the words, where `io::Read` would need bytes to copy them from.
    fn read_more(&mut self) -> io::Result<usize> {
        let free_bytes = self.buffer.len() * WORD_BYTES - self.filled_bytes;
        let free = self
            .buffer
            .as_mut_ptr()
            .wrapping_byte_add(self.filled_bytes);
        // SAFETY: those bytes are the end of the buffer, and any bytes make valid words.
        let result = unsafe { read(self.pipe.as_fd().as_raw_fd(), free.cast(), free_bytes) };
        usize::try_from(result).map_err(|_| io::Error::last_os_error())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::wire::{self, HEAD_WORDS};

    #[test]
    fn records_come_whole_however_the_reads_cut_them() {
        let lengths = [1, READ_WORDS + 1, 0];
        let mut bytes = Vec::new();
        for parameters in lengths {
            let mut words = vec![parameters as u64; HEAD_WORDS + parameters];
            words[0] = wire::header(7, parameters, words.len());
            bytes.extend(words.iter().flat_map(|word| word.to_ne_bytes()));
        }
        let (reader, mut writer) = io::pipe().unwrap();
        std::thread::spawn(move || {
            for piece in bytes.chunks(WORD_BYTES + 3) {
                writer.write_all(piece).unwrap();
            }
        });
        let mut stream = CallStream::new(reader);
        for parameters in lengths {
            let expected = vec![parameters as u64; parameters];
            assert_eq!(stream.next().unwrap().parameters(), expected);
        }
        assert!(stream.next().is_none());
    }
}
