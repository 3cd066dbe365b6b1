//! Numbers for the paths of field numbers that lead to a packet's values.

use foldhash::HashMap;

use super::tokens::{FieldSymbol, FieldToken};
use crate::protos::field;

/// Paths past this many share the last number.
pub const MOST_PATHS: usize = 4000;
/// The largest prime that fits a context.
const CONTEXTS: u64 = 65_521;

struct OpenMessage {
    path: usize,
    first_number: Option<u64>,
}

/// Follows the tokens of packets, and numbers their paths in order of first use. Path 0 is the file.
#[derive(Default)]
pub struct Paths {
    /// By the parent's path and the field.
    numbers: HashMap<(usize, FieldSymbol), usize>,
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

    /// Steps over a symbol, and tells its path.
    pub fn step(&mut self, symbol: FieldSymbol) -> usize {
        if symbol == FieldSymbol::CLOSE {
            return self.open.pop().map_or(0, |message| message.path);
        }
        let key = (self.current(), symbol.without_padding());
        let next = self.numbers.len() + 1;
        let path = if next < MOST_PATHS {
            *self.numbers.entry(key).or_insert(next)
        } else {
            self.numbers.get(&key).copied().unwrap_or(MOST_PATHS)
        };
        if symbol.opens_message() {
            self.open.push(OpenMessage {
                path,
                first_number: None,
            });
        }
        path
    }

    /// Takes in the value of the symbol that was last stepped over.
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
