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

/// A begin or an end on track 1, with these further fields of a `TrackEvent`.
fn bracket(event_type: u64, time: u64, fields: &[Vec<u8>]) -> Vec<u8> {
    packet(&[
        number(8, time),
        message(11, &[number(9, event_type), number(11, 1), fields.concat()]),
    ])
}

pub fn begin(time: u64, name: &str, fields: &[Vec<u8>]) -> Vec<u8> {
    bracket(1, time, &[text(23, name), fields.concat()])
}

pub fn end(time: u64, fields: &[Vec<u8>]) -> Vec<u8> {
    bracket(2, time, fields)
}

/// A debug annotation that is a whole number.
pub fn argument(key: &str, value: u64) -> Vec<u8> {
    message(4, &[text(10, key), number(4, value)])
}

pub fn flow(id: u64) -> Vec<u8> {
    number(36, id)
}

/// More packets than one batch takes, with no events.
pub fn a_batch_of_padding() -> Vec<u8> {
    packet(&[]).repeat(330_000)
}
