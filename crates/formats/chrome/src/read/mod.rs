//! Reads Chrome JSON on every thread.
//!
//! The input is cut into pieces at what look like the ends of events. Each thread parses a piece on
//! the guess that it starts between two events, then waits for its turn at the [`Document`], which
//! knows whether the guess was right. Cuts depend only on the bytes, so the batches are the same at
//! any thread count.

mod assemble;
mod boundary;
mod document;
mod draft;
mod guess;
mod member;
mod parser;
mod shape;
mod sites;
mod time;

use std::io::{self, Read};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use tracereel_model::{Batch, Result, Source};

use self::document::{Document, Framing};
use self::parser::Parser;
use tracereel_json::Turns;

/// Small enough to stay in cache between being read and being parsed.
const PIECE_BYTES: usize = 256 << 10;

/// Whether a file that starts with `head` is a JSON object or array.
pub fn looks_like_json(head: &[u8]) -> bool {
    matches!(head.get(document::content_start(head)), Some(b'{' | b'['))
}

/// Whether `head` has nothing but brackets and commas, as `[]` has, so that nothing shows it to be a trace.
pub fn is_blank_json(head: &[u8]) -> bool {
    let content = &head[document::content_start(head)..];
    content
        .iter()
        .all(|byte| b"[]{},".contains(byte) || byte.is_ascii_whitespace())
}

/// A Chrome JSON trace, read in blocks.
pub struct ChromeSource<R> {
    pieces: Pieces<R>,
    document: Document,
    workers: Vec<(Parser, Vec<u8>)>,
}

impl<R: Read + Send> ChromeSource<R> {
    /// Starts reading. `expected_bytes`, a guess at the length or 0, only helps to set memory aside.
    ///
    /// An input that fails with `UnexpectedEof`, as a cut gzip stream does, counts as cut short.
    ///
    /// # Errors
    /// Fails if the first block shows that this is no trace.
    pub fn new(input: R, expected_bytes: usize) -> Result<Self> {
        let mut pieces = Pieces {
            input,
            carry: Vec::new(),
            end: None,
        };
        let mut head = Vec::new();
        let length = pieces.fill(&mut head)?;
        head.truncate(length);
        let framing = Framing::of(&head)?;
        pieces.carry = head;
        let workers = (0..rayon::current_num_threads())
            .map(|_| (Parser::new(framing), Vec::new()))
            .collect();
        Ok(Self {
            pieces,
            document: Document::new(framing, expected_bytes),
            workers,
        })
    }

    /// Reads pieces until a batch is full or the input ends.
    fn advance(&mut self) -> Result<()> {
        let stop = AtomicBool::new(false);
        let pieces = Mutex::new(&mut self.pieces);
        let turns = Turns::new((&mut self.document, Ok(())));
        self.workers
            .par_iter_mut()
            .with_max_len(1)
            .for_each(|(parser, buffer)| {
                while !stop.load(Ordering::Relaxed) {
                    // The lock is poisoned if another thread has panicked, which rayon is about to pass on.
                    let Ok(mut pieces) = pieces.lock() else { break };
                    let Some(piece) = pieces.next(buffer).transpose() else {
                        break;
                    };
                    let ticket = turns.draw();
                    drop(pieces);
                    let guess = piece
                        .as_ref()
                        .ok()
                        .and_then(|piece| parser.guess(&buffer[..piece.length]));
                    let goes_on = ticket.take_turn(|(document, outcome)| {
                        if outcome.is_ok() {
                            *outcome = piece.and_then(|piece| {
                                document.take(parser, &buffer[..piece.length], guess, piece.end)
                            });
                        }
                        outcome.is_ok() && document.ready.is_empty()
                    });
                    stop.fetch_or(goes_on != Some(true), Ordering::Relaxed);
                }
            });
        let (_, outcome) = turns.into_inner();
        outcome
    }
}

impl<R: Read + Send> Source for ChromeSource<R> {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        if self.document.ready.is_empty() {
            self.advance()?;
        }
        Ok(self.document.ready.pop_front())
    }
}

/// How the input ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Whole,
    /// Its compressed stream stops in the middle.
    Cut,
    /// The last piece has been handed out.
    Past,
}

struct Piece {
    length: usize,
    end: Option<End>,
}

struct Pieces<R> {
    input: R,
    /// What followed the last cut.
    carry: Vec<u8>,
    end: Option<End>,
}

impl<R: Read> Pieces<R> {
    /// Puts the carry and then fresh input in `buffer`, and tells how much that is.
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        buffer.resize(PIECE_BYTES, 0);
        let mut length = self.carry.len();
        buffer[..length].copy_from_slice(&self.carry);
        self.carry.clear();
        while length < PIECE_BYTES && self.end.is_none() {
            match self.input.read(&mut buffer[length..]) {
                Ok(0) => self.end = Some(End::Whole),
                Ok(count) => length += count,
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    self.end = Some(End::Cut)
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(length)
    }

    fn next(&mut self, buffer: &mut Vec<u8>) -> Result<Option<Piece>> {
        if self.end == Some(End::Past) {
            return Ok(None);
        }
        let length = self
            .fill(buffer)
            .inspect_err(|_| self.end = Some(End::Past))?;
        if self.end.is_some() {
            return Ok(Some(Piece {
                length,
                end: self.end.replace(End::Past),
            }));
        }
        let cut = boundary::last(&buffer[..length]).unwrap_or(length);
        self.carry.extend_from_slice(&buffer[cut..length]);
        Ok(Some(Piece {
            length: cut,
            end: None,
        }))
    }
}
