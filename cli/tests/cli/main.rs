//! The real binary, run as a user would run it.

mod archive;
mod cases;
mod edit;
mod formats;
mod repairs;
mod stats;
mod support;
mod view;
