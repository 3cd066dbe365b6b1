//! A packet as a flat list of tokens, and back.

use tracereel_model::bytes::put_counted;
use tracereel_model::limits;

use crate::wire::{self, BYTES, FIXED32, FIXED64, VARINT};

const DEEPEST: usize = 24;

/// A field's number and how it is written: `number << 8 | padding << 4 | is_message << 3 | wire type`.
/// 0 ends a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(pub u32);

impl Symbol {
    pub const CLOSE: Self = Self(0);

    pub fn number(self) -> u32 {
        self.0 >> 8
    }

    pub fn opens_message(self) -> bool {
        self.0 & 8 != 0
    }

    pub fn holds_bytes(self) -> bool {
        self.0 as u8 & 15 == BYTES
    }

    pub fn holds_number(self) -> bool {
        self != Self::CLOSE && !self.opens_message() && !self.holds_bytes()
    }

    fn padded_to(self) -> u8 {
        self.0 as u8 >> 4
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Token<'a> {
    pub symbol: Symbol,
    pub number: u64,
    pub bytes: &'a [u8],
}

/// Appends the tokens of a packet.
///
/// Bytes are taken for a message whenever they can be, unless they are text or the packet has too many fields.
pub fn flatten<'a>(packet: &'a [u8], out: &mut Vec<Token<'a>>) {
    flatten_message(packet, 0, &mut { limits::EVENT_TOKENS }, out);
}

fn flatten_message<'a>(message: &'a [u8], depth: usize, fields_left: &mut usize, out: &mut Vec<Token<'a>>) {
    for field in wire::fields(message) {
        let is_text = || field.bytes.iter().all(|byte| (b' '..0x7f).contains(byte));
        let mut is_message = false;
        if field.wire_type == BYTES
            && depth < DEEPEST
            && !is_text()
            && let Some(count) = wire::count_fields(field.bytes).filter(|count| count <= fields_left)
        {
            *fields_left -= count;
            is_message = true;
        }
        let symbol = Symbol(
            field.number << 8 | u32::from(field.padded_to << 4 | u8::from(is_message) << 3 | field.wire_type),
        );
        match field.wire_type {
            _ if is_message => {
                out.push(Token { symbol, ..Token::default() });
                flatten_message(field.bytes, depth + 1, fields_left, out);
                out.push(Token::default());
            }
            BYTES => out.push(Token { symbol, number: 0, bytes: field.bytes }),
            _ => out.push(Token { symbol, number: field.value, bytes: &[] }),
        }
    }
}

/// Writes tokens as protobuf.
#[derive(Default)]
pub struct Builder {
    pub bytes: Vec<u8>,
    open: Vec<(usize, u8)>,
}

impl Builder {
    pub fn push(&mut self, Token { symbol, number, bytes }: Token<'_>) -> Option<()> {
        let out = &mut self.bytes;
        if symbol == Symbol::CLOSE {
            return self.open.pop().map(|(start, padded_to)| wire::close(out, start, padded_to));
        }
        if symbol.opens_message() {
            self.open.push((wire::open(out, symbol.number()), symbol.padded_to()));
            return (self.open.len() <= DEEPEST).then_some(());
        }
        wire::put_tag(out, symbol.number(), symbol.0 as u8 & 7);
        match symbol.0 as u8 & 7 {
            VARINT => wire::put_padded(out, number, symbol.padded_to()),
            FIXED64 => out.extend(number.to_le_bytes()),
            FIXED32 => out.extend((number as u32).to_le_bytes()),
            _ if symbol.padded_to() == 0 => put_counted(out, bytes),
            _ => {
                wire::put_padded(out, bytes.len() as u64, symbol.padded_to());
                out.extend_from_slice(bytes);
            }
        }
        Some(())
    }
}
