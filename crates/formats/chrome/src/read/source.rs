//! Hands pieces to the threads, and what they make of them to the document.

use std::io::Read;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use tracereel_json::Turns;
use tracereel_model::{Batch, Result, Source};

use super::document::Document;
use super::framing::Framing;
use super::parser::Parser;
use super::pieces::Pieces;

/// A Chrome JSON trace, read in blocks.
pub struct ChromeSource<R> {
    pieces: Pieces<R>,
    document: Document,
    workers: Vec<Worker>,
}

impl<R: Read + Send> ChromeSource<R> {
    /// Starts reading. `expected_bytes`, a guess at the length or 0, only helps to set memory aside.
    ///
    /// An input that fails with `UnexpectedEof`, as a cut gzip stream does, counts as cut short.
    ///
    /// # Errors
    /// Fails if the first block shows that this is no trace.
    pub fn new(input: R, expected_bytes: usize) -> Result<Self> {
        let mut pieces = Pieces::new(input);
        let framing = Framing::of(pieces.head()?)?;
        let workers = (0..rayon::current_num_threads())
            .map(|_| Worker {
                parser: Parser::new(framing),
                buffer: Vec::new(),
            })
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
        let turns = Turns::new(Progress {
            document: &mut self.document,
            outcome: Ok(()),
        });
        self.workers
            .par_iter_mut()
            .with_max_len(1)
            .for_each(|worker| worker.run(&pieces, &turns, &stop));
        turns.into_inner().outcome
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

/// The document, which takes nothing more after its first error.
struct Progress<'a> {
    document: &'a mut Document,
    outcome: Result<()>,
}

/// What one thread keeps from piece to piece.
struct Worker {
    parser: Parser,
    buffer: Vec<u8>,
}

impl Worker {
    fn run(
        &mut self,
        pieces: &Mutex<&mut Pieces<impl Read>>,
        turns: &Turns<Progress<'_>>,
        stop: &AtomicBool,
    ) {
        let Self { parser, buffer } = self;
        while !stop.load(Ordering::Relaxed) {
            // The lock is poisoned if another thread has panicked, which rayon is about to pass on.
            let Ok(mut pieces) = pieces.lock() else { break };
            let Some(piece) = pieces.next(buffer).transpose() else {
                break;
            };
            // Drawn under the lock, so that turns come in the order of the pieces.
            let ticket = turns.draw();
            drop(pieces);
            let guess = match &piece {
                Ok(piece) => parser.guess(&buffer[..piece.length]),
                Err(_) => None,
            };
            let goes_on = ticket.take_turn(|Progress { document, outcome }| {
                if outcome.is_ok() {
                    *outcome = piece.and_then(|piece| {
                        document.take(parser, &buffer[..piece.length], guess, piece.end)
                    });
                }
                outcome.is_ok() && document.ready.is_empty()
            });
            if goes_on != Some(true) {
                stop.store(true, Ordering::Relaxed);
            }
        }
    }
}
