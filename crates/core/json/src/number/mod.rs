//! Reading and printing numbers exactly, eight digits at a time.
//!
//! Each reader accepts only the one spelling that its printer gives back.

mod digits;
mod microseconds;
mod print;
mod read;
mod scaled;
mod time_printer;

pub use digits::Lookahead;
pub use microseconds::{Microseconds, read_microseconds};
pub use print::{Room, print_with, put_int, put_slot};
pub use read::{ends_at, quoted, read_any_slot, read_int, read_short_int, read_slot};
pub use scaled::read_scaled;
pub use time_printer::TimePrinter;
