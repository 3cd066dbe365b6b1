//! From a path to the events of its trace.

mod bytes;
mod checked;
mod format;
mod open;
mod outdated;
pub mod restore;
pub mod snapshot;
mod spool;

pub use checked::refuse_repairs;
pub use format::InputFormat;
pub use open::{Input, is_standard_stream};
