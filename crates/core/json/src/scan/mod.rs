//! The one JSON tokenizer. It runs strictly first, and tolerantly only on what then fails.

mod lexemes;
mod quotes;
mod repair;
mod scanner;
mod token;

pub(crate) use lexemes::{is_strict_bare, non_finite};
pub use lexemes::{skip_space, strict_string_end};
pub use quotes::starts_member;
pub use repair::Repair;
pub use scanner::{scan, scan_into, scan_tolerantly};
pub use token::{Stop, Token, TokenKind};
