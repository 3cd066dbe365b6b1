//! A site's name, categories and annotations, encoded once, with holes for the numbers that vary.

use tracereel_model::bytes::Cursor;
use tracereel_model::{Decimal, SlotType};
use tracereel_timeline::take_slot;

use crate::protos::field;
use crate::wire;

// Code is a series of these, each followed by a number.
/// That many bytes follow, to be written as they are.
pub const COPY: u8 = 0;
/// Starts the message of that field.
pub const OPEN: u8 = 1;
pub const CLOSE: u8 = 2;
/// The next slot, of that type, as the value of the open annotation.
pub const SLOT: u8 = 3;
/// An annotation that is that interned name and the next slot, a whole number: by far the commonest.
pub const INT_ANNOTATION: u8 = 4;

/// In the order in which they are declared.
const SLOT_TYPES: [SlotType; 6] = [
    SlotType::Int,
    SlotType::Uint,
    SlotType::Float,
    SlotType::Decimal,
    SlotType::Hex,
    SlotType::Digits,
];

/// What is written for each event of a site.
pub struct Program<'a> {
    /// The interned strings that it uses.
    pub strings: &'a [u8],
    /// Its encoded name and categories.
    pub identity: &'a [u8],
    /// What [`run`] makes its annotations from.
    pub code: &'a [u8],
}

impl<'a> Program<'a> {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        tracereel_model::bytes::put_counted(&mut bytes, self.strings);
        tracereel_model::bytes::put_counted(&mut bytes, self.identity);
        bytes.extend_from_slice(self.code);
        bytes
    }

    #[inline]
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        let mut parts = Cursor(bytes);
        let strings = parts.counted().unwrap_or_default();
        let identity = parts.counted().unwrap_or_default();
        Self {
            strings,
            identity,
            code: parts.0,
        }
    }
}

/// Writes the value of an annotation.
pub fn put_scalar(out: &mut Vec<u8>, slot_type: SlotType, bits: i64) {
    match slot_type {
        SlotType::Int => wire::put_number(out, field::INT_VALUE, bits as u64),
        SlotType::Uint => wire::put_number(out, field::UINT_VALUE, bits as u64),
        SlotType::Hex => wire::put_number(out, field::POINTER_VALUE, bits as u64),
        SlotType::Float => wire::put_fixed(out, field::DOUBLE_VALUE, bits as u64),
        SlotType::Decimal => {
            wire::put_fixed(out, field::DOUBLE_VALUE, Decimal(bits).to_f64().to_bits());
        }
        SlotType::Digits => wire::put_bytes(out, field::STRING_VALUE, bits.to_string().as_bytes()),
    }
}

/// Writes annotations by running `code`, taking the numbers that vary from `slots`.
#[inline]
pub fn run(code: &[u8], slots: &mut Cursor<'_>, out: &mut Vec<u8>) {
    let mut code = Cursor(code);
    let mut open = Vec::new();
    while let Some(operation) = code.byte()
        && let Some(operand) = code.varint()
    {
        match operation {
            COPY => out.extend_from_slice(code.take(operand as usize).unwrap_or_default()),
            INT_ANNOTATION => {
                let start = wire::open(out, field::DEBUG_ANNOTATIONS);
                wire::put_number(out, field::ANNOTATION_NAME_IID, operand);
                wire::put_number(out, field::INT_VALUE, take_slot(slots) as u64);
                wire::close(out, start);
            }
            OPEN => open.push(wire::open(out, operand as u32)),
            SLOT => put_scalar(out, SLOT_TYPES[operand as usize], take_slot(slots)),
            _ => wire::close(out, open.pop().expect("each close has its open")),
        }
    }
}
