//! Small Perfetto traces, written by hand.

use tracereel::model::bytes::{put_counted, put_varint};

pub fn number(field: u64, value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    put_varint(&mut bytes, field << 3);
    put_varint(&mut bytes, value);
    bytes
}

pub fn text(field: u64, text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    put_varint(&mut bytes, field << 3 | 2);
    put_counted(&mut bytes, text.as_ref());
    bytes
}

pub fn message(field: u64, fields: &[Vec<u8>]) -> Vec<u8> {
    text(field, fields.concat())
}

/// A packet of sequence 1.
pub fn packet(fields: &[Vec<u8>]) -> Vec<u8> {
    message(1, &[number(10, 1), fields.concat()])
}

/// Starts a sequence on which `string` is number 1 as a category, a name, a key and a value.
pub fn interning(string: &str) -> Vec<u8> {
    let tables = [1, 2, 3, 29].map(|table| message(table, &[number(1, 1), text(2, string)]));
    packet(&[number(13, 1), message(12, &tables)])
}

/// An instant with these fields of a `TrackEvent`.
pub fn instant(time: u64, fields: &[Vec<u8>]) -> Vec<u8> {
    packet(&[
        number(8, time),
        message(11, &[number(9, 3), number(11, 1), fields.concat()]),
    ])
}
