//! Writes calls for the player to make.

use std::io::{self, Write};

use foldhash::HashMap;
use tracereel_shims::callbacks::THREAD_END;
use tracereel_shims::wire::{self, HEAD_WORDS};

/// Well within what the pipe holds, so that the player reads one part while the next is made.
const BUFFER_WORDS: usize = 16 << 10;

/// The thread on which the player starts.
pub const MAIN_THREAD: u32 = 0;

pub struct Pipe<W> {
    output: W,
    words: Vec<u64>,
    texts: HashMap<Box<str>, u64>,
    /// The thread whose turn it is.
    thread: u32,
    /// Whether that has made its last call.
    is_thread_done: bool,
    base_time_ns: i64,
    pub calls: u64,
    /// The latest time of any call.
    pub latest_ns: i64,
}

impl<W: Write> Pipe<W> {
    /// `first_ns` is the time that the tool sees while it is loaded.
    pub fn new(output: W, base_time_ns: i64, first_ns: i64) -> Self {
        let mut pipe = Self {
            output,
            words: Vec::new(),
            texts: HashMap::default(),
            thread: MAIN_THREAD,
            is_thread_done: false,
            base_time_ns,
            calls: 0,
            latest_ns: first_ns,
        };
        pipe.put(wire::LOAD_TOOL, first_ns, [].into_iter());
        pipe
    }

    #[inline]
    fn put(&mut self, id: u16, time_ns: i64, parameters: impl ExactSizeIterator<Item = u64>) {
        let header = wire::header(id, parameters.len(), HEAD_WORDS + parameters.len());
        self.words
            .extend([header, time_ns.wrapping_add(self.base_time_ns) as u64]);
        self.words.extend(parameters);
    }

    /// The number by which calls give a text, until [`forget_texts`](Self::forget_texts).
    pub fn text(&mut self, text: &str) -> u64 {
        if let Some(&number) = self.texts.get(text) {
            return number;
        }
        // The parameters are its number and where its text is, which is right after them.
        const PARAMETERS: usize = 2;
        let position = HEAD_WORDS + PARAMETERS;
        let number = self.texts.len() as u64;
        self.texts.insert(text.into(), number);
        let start = self.words.len();
        let length = position + text.len().div_ceil(wire::WORD_BYTES);
        self.words.extend([
            wire::header(wire::DEFINE_TEXT, PARAMETERS, length),
            0,
            number,
            wire::text_parameter(position, text.len()),
        ]);
        self.words.resize(start + length, 0);
        bytemuck::cast_slice_mut(&mut self.words[start + position..])[..text.len()]
            .copy_from_slice(text.as_bytes());
        number
    }

    /// Lets the numbers of texts be used again, so that a trace of ever new names takes no more memory.
    pub fn forget_texts(&mut self) {
        self.texts.clear();
    }

    /// Makes a call.
    #[inline]
    pub fn call(
        &mut self,
        thread: u32,
        id: u16,
        time_ns: i64,
        parameters: impl ExactSizeIterator<Item = u64>,
    ) -> io::Result<()> {
        if thread != self.thread {
            self.put(
                wire::SWITCH_THREAD,
                time_ns,
                [thread.into(), self.is_thread_done.into()].into_iter(),
            );
        }
        self.thread = thread;
        self.is_thread_done = id == THREAD_END;
        self.put(id, time_ns, parameters);
        self.calls += 1;
        self.latest_ns = self.latest_ns.max(time_ns);
        if self.words.len() < BUFFER_WORDS {
            Ok(())
        } else {
            self.flush()
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.output.write_all(bytemuck::cast_slice(&self.words))?;
        self.words.clear();
        Ok(())
    }
}
