//! From batches to a file of any format, which appears whole or not at all.

mod encode;
mod file;
mod format;
mod terminal;
mod unfinished;

#[cfg(feature = "live")]
pub use encode::drain;
pub use encode::{encode, write};
#[cfg(feature = "parquet")]
pub use file::check_target;
pub use file::{Output, folder_of, is_stream, sync_folder_of};
pub use format::{Encoding, Format};
pub use terminal::{TerminalSafe, is_terminal_control};
#[cfg(any(feature = "live", feature = "parquet"))]
pub use unfinished::Unfinished;
pub use unfinished::{discard_unfinished_outputs, hold_off_signals};
