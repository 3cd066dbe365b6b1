//! Which files of a folder are traces, and which of those are the same.

pub mod content;
mod distinct;
mod namesakes;
mod search;

pub use distinct::{Listed, distinct_traces};
pub use search::{
    files_under, is_hidden, nothing_to_take, traces_under, unless_other_json, without_compression,
};
