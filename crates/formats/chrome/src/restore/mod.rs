//! Gives a source's bytes back from a batch and its spelling.

mod interludes;
mod print;
mod templates;
mod value_texts;

pub use print::restore;
