//! Numbers for the paths of field numbers that lead to a packet's values.

use foldhash::HashMap;

use super::tokens::{FieldSymbol, FieldToken};
use crate::protos::field;

/// Paths past this many share the last number.
pub const MOST_PATHS: usize = 4000;
/// The largest prime that fits a context.
const CONTEXTS: u64 = 65_521;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PathKey {
    parent: usize,
    field: FieldSymbol,
}

struct OpenMessage {
    path: usize,
    first_number: Option<u64>,
}

/// Follows the tokens of packets, and numbers their paths in order of first use. Path 0 is the file.
#[derive(Default)]
pub struct Paths {
    numbers: HashMap<PathKey, usize>,
    /// The key of each path from 1.
    keys: Vec<PathKey>,
    open: Vec<OpenMessage>,
    timestamp: Option<u64>,
}

impl Paths {
    /// The path of the innermost open message.
    pub fn current(&self) -> usize {
        self.open.last().map_or(0, |message| message.path)
    }

    /// The first number of the open message, which often says what the others are of, as a process id does.
    pub fn context(&self) -> u16 {
        let first = self.open.last().and_then(|message| message.first_number);
        (first.unwrap_or(0) % CONTEXTS) as u16
    }

    /// Whether the last symbol ended a packet.
    pub fn is_between_packets(&self) -> bool {
        self.open.is_empty()
    }

    /// Steps over a symbol, and tells its path. A right `guess` at that only saves looking it up.
    #[inline(always)]
    pub fn step(&mut self, symbol: FieldSymbol, guess: Option<usize>) -> usize {
        if symbol == FieldSymbol::CLOSE {
            return self.open.pop().map_or(0, |message| message.path);
        }
        let key = PathKey {
            parent: self.current(),
            field: symbol.without_padding(),
        };
        let path = match guess {
            Some(guess @ 1..) if self.keys.get(guess - 1) == Some(&key) => guess,
            _ => self.number_of(key),
        };
        if symbol.opens_message() {
            self.open.push(OpenMessage {
                path,
                first_number: None,
            });
        }
        path
    }

    fn number_of(&mut self, key: PathKey) -> usize {
        if let Some(&known) = self.numbers.get(&key) {
            return known;
        }
        let next = self.keys.len() + 1;
        if next < MOST_PATHS {
            self.keys.push(key);
            self.numbers.insert(key, next);
        }
        next
    }

    /// Takes in the value of the symbol that was last stepped over.
    #[inline]
    pub fn note(&mut self, token: FieldToken<'_>) {
        if !token.symbol.holds_number() {
            return;
        }
        if let Some(message) = self.open.last_mut() {
            message.first_number.get_or_insert(token.number);
        }
        if self.open.len() == 1 && token.symbol.number() == field::TIMESTAMP {
            self.timestamp = Some(token.number);
        }
    }

    /// The timestamp of the packet that has just ended.
    pub fn take_timestamp(&mut self) -> Option<u64> {
        self.timestamp.take()
    }
}
