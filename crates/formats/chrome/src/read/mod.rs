//! Reads Chrome JSON on every thread.
//!
//! The input is cut into pieces at what look like the ends of events. Each thread parses a piece on
//! the guess that it starts between two events, then waits for its turn at the `Document`, which
//! knows whether the guess was right. Cuts depend only on the bytes, so the batches are the same at
//! any thread count.

mod assemble;
mod boundary;
mod class;
mod compare;
mod document;
mod draft;
mod event_scanner;
mod framing;
mod guess;
mod keys;
mod member;
mod parser;
mod pieces;
mod shape;
mod sites;
mod source;
mod time;
mod trie;
mod values;

pub use framing::{is_blank_json, looks_like_json};
pub use source::ChromeSource;
