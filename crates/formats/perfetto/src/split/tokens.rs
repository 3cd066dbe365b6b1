//! A packet as a flat list of tokens, and back.

use tracereel_model::limits;

use crate::wire::{self, BYTES, FIXED32, FIXED64, VARINT, WireField};

/// Messages nested deeper than this are kept as bytes.
const DEEPEST: usize = 24;

/// A field's number and how it is written: `number << 8 | padding << 4 | is_message << 3 | wire type`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldSymbol(pub u32);

impl FieldSymbol {
    /// Ends a message.
    pub const CLOSE: Self = Self(0);
    const NUMBER_SHIFT: u32 = 8;
    const PADDING_SHIFT: u32 = 4;
    const PADDING: u32 = 0xf0;
    const MESSAGE: u32 = 0x08;
    const WIRE_TYPE: u32 = 0x07;

    fn of(field: &WireField<'_>) -> Self {
        Self(
            field.number << Self::NUMBER_SHIFT
                | u32::from(field.padded_to) << Self::PADDING_SHIFT
                | u32::from(field.wire_type),
        )
    }

    fn as_message(self) -> Self {
        Self(self.0 | Self::MESSAGE)
    }

    pub fn without_padding(self) -> Self {
        Self(self.0 & !Self::PADDING)
    }

    pub fn number(self) -> u32 {
        self.0 >> Self::NUMBER_SHIFT
    }

    pub fn opens_message(self) -> bool {
        self.0 & Self::MESSAGE != 0
    }

    pub fn holds_value(self) -> bool {
        self != Self::CLOSE && !self.opens_message()
    }

    pub fn holds_bytes(self) -> bool {
        self.holds_value() && self.wire_type() == BYTES
    }

    pub fn holds_number(self) -> bool {
        self.holds_value() && self.wire_type() != BYTES
    }

    fn wire_type(self) -> u8 {
        (self.0 & Self::WIRE_TYPE) as u8
    }

    fn padded_to(self) -> u8 {
        ((self.0 & Self::PADDING) >> Self::PADDING_SHIFT) as u8
    }
}

#[derive(Clone, Copy, Default)]
pub struct FieldToken<'a> {
    pub symbol: FieldSymbol,
    pub number: u64,
    pub bytes: &'a [u8],
}

impl<'a> FieldToken<'a> {
    pub fn bare(symbol: FieldSymbol) -> Self {
        Self {
            symbol,
            ..Self::default()
        }
    }

    pub fn of_number(symbol: FieldSymbol, number: u64) -> Self {
        Self {
            number,
            ..Self::bare(symbol)
        }
    }

    pub fn of_bytes(symbol: FieldSymbol, bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            ..Self::bare(symbol)
        }
    }

    /// Whether a token of the same symbol has the same value.
    pub fn has_value_of(&self, other: &Self) -> bool {
        if self.symbol.holds_bytes() {
            self.bytes == other.bytes
        } else {
            self.number == other.number
        }
    }
}

/// Appends the tokens of a packet.
///
/// Bytes are taken for a message whenever they can be, unless they are text or the packet has too many fields.
pub fn flatten<'a>(packet: &'a [u8], out: &mut Vec<FieldToken<'a>>) {
    let mut fields_left = limits::EVENT_TOKENS;
    flatten_message(packet, 0, &mut fields_left, out);
}

fn flatten_message<'a>(
    message: &'a [u8],
    depth: usize,
    fields_left: &mut usize,
    out: &mut Vec<FieldToken<'a>>,
) {
    for field in wire::fields(message) {
        let symbol = FieldSymbol::of(&field);
        if field.wire_type != BYTES {
            out.push(FieldToken::of_number(symbol, field.value));
        } else if depth < DEEPEST
            && !is_text(field.bytes)
            && let Some(count) = wire::count_fields(field.bytes)
            && count <= *fields_left
        {
            *fields_left -= count;
            out.push(FieldToken::bare(symbol.as_message()));
            flatten_message(field.bytes, depth + 1, fields_left, out);
            out.push(FieldToken::bare(FieldSymbol::CLOSE));
        } else {
            out.push(FieldToken::of_bytes(symbol, field.bytes));
        }
    }
}

fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| (b' '..=b'~').contains(byte))
}

struct Unclosed {
    start: usize,
    padded_to: u8,
}

/// Writes tokens as protobuf.
#[derive(Default)]
pub struct TokenWriter {
    pub bytes: Vec<u8>,
    open: Vec<Unclosed>,
}

impl TokenWriter {
    /// `None` if [`flatten`] could not have given the token here.
    pub fn push(
        &mut self,
        FieldToken {
            symbol,
            number,
            bytes,
        }: FieldToken<'_>,
    ) -> Option<()> {
        let out = &mut self.bytes;
        if symbol == FieldSymbol::CLOSE {
            let message = self.open.pop()?;
            wire::close_padded(out, message.start, message.padded_to);
        } else if symbol.opens_message() {
            if self.open.len() == DEEPEST {
                return None;
            }
            self.open.push(Unclosed {
                start: wire::open(out, symbol.number()),
                padded_to: symbol.padded_to(),
            });
        } else {
            wire::put_tag(out, symbol.number(), symbol.wire_type());
            match symbol.wire_type() {
                VARINT => wire::put_padded(out, number, symbol.padded_to()),
                FIXED64 => out.extend(number.to_le_bytes()),
                FIXED32 => out.extend((number as u32).to_le_bytes()),
                _ => {
                    wire::put_padded(out, bytes.len() as u64, symbol.padded_to());
                    out.extend_from_slice(bytes);
                }
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_give_a_packet_back_with_its_padded_lengths() {
        let packet = b"\n\x8b\x80\x80\x00\x40\x85\x00\x5a\x06\xba\x01\x03abc";
        let mut tokens = Vec::new();
        flatten(packet, &mut tokens);
        assert_eq!(tokens.len(), 6);
        let mut writer = TokenWriter::default();
        for token in tokens {
            writer.push(token).unwrap();
        }
        assert_eq!(writer.bytes, packet);
    }
}
