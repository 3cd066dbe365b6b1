//! Puts many traces on one timeline. Ranks are read one after another, so memory does not grow with their number.

mod align;
mod numbering;
mod properties;
mod source;
mod survey;

pub use source::{Align, Merge, MergeInput};
