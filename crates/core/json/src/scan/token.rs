//! What a scan gives: tokens, or the reason that it stopped.

use std::ops::Range;

use tracereel_model::{Error, limits};

/// What a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// `{`
    OpenMap,
    /// `[`
    OpenList,
    /// `}` or `]`
    Close,
    /// A member's name. Its span leaves the quotes out.
    Key,
    /// A string. Its span takes the quotes in.
    Text,
    /// A number, a word, or nothing where a value was left out.
    Bare,
}

/// A piece of JSON.
#[derive(Clone, Debug)]
pub struct Token {
    /// What it is.
    pub kind: TokenKind,
    /// Where it is.
    pub span: Range<usize>,
}

/// Why a value could not be scanned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The text ends first.
    Incomplete,
    /// It is not JSON.
    Invalid,
    /// It is nested past [`limits::NESTING`].
    TooDeep,
    /// It has more tokens than [`limits::EVENT_TOKENS`].
    TooLarge,
}

impl Stop {
    /// The error, if a limit is what stopped the scan.
    pub fn limit(self) -> Option<Error> {
        match self {
            Self::TooDeep => Some(Error::limit("the nesting of a JSON value", limits::NESTING)),
            Self::TooLarge => Some(Error::limit(
                "the number of items in one event",
                limits::EVENT_TOKENS,
            )),
            _ => None,
        }
    }
}
