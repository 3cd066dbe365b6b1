//! How a capture names this format, and the reader that made its events.

/// The format's name in a batch's facts and original.
pub const FORMAT: &str = "chrome";

/// The [revision](tracereel_model::Checkpoint::reading) of [`ChromeSource`](crate::ChromeSource). It must rise with any
/// change, here or in `dialects`, to the events or facts that the same bytes give.
pub const READING: u16 = 0;
